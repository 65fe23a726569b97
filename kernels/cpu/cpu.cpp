#include "pmc/kernels/cpu/cpu.hpp"

#include "pmc/kernels/cpu/box.hpp"
#include "pmc/kernels/cpu/direct.hpp"
#include "pmc/kernels/cpu/formula.hpp"
#include "pmc/kernels/cpu/gradient.hpp"
#include "pmc/kernels/cpu/pointwise.hpp"
#include "pmc/kernels/cpu/reduction.hpp"
#include "pmc/kernels/cpu/streaming.hpp"
#include "pmc/kernels/cpu/winograd.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cpu {
namespace {

Method method_for(const Correlation& correlation, const Team& team) {
  if (streaming_suits(correlation)) return streaming(correlation, team);
  return winograd_suits(correlation) ? winograd(correlation, team) : direct(correlation, team);
}

Method method_for(const ConvWeightGradient& op, const Team& team) {
  return winograd_suits(op) ? winograd(op, team) : direct(op, team);
}

template <class Op>
  requires requires(Op op) { correlations_of(op); }
Method method_for(const Op& op, const Team& team) {
  std::vector<Method> phases;
  Index floats = 0;
  for (const Correlation& correlation : correlations_of(op)) {
    phases.push_back(method_for(correlation, team));
    floats = std::max(floats, phases.back().workspace_floats);
  }
  return {phases.front().name, floats, [phases](float* workspace) {
            for (const Method& phase : phases) phase.run(workspace);
          }};
}

template <class Op>
  requires requires(Op op, Team team) { compute(op, team); }
Method method_for(const Op& op, const Team& team) {
  return {"vector", 0, [op, team](float*) { compute(op, team); }};
}

template <class Op>
  requires requires(Op op, Team team, float* workspace) { compute(op, team, workspace); }
Method method_for(Op op, const Team& team) {
  const View& summed = *op.operands().reads.front();
  return {"vector", reduction_floats(summed), [op, team](float* workspace) { compute(op, team, workspace); }};
}

Method method_for(const AllReduce& /*op*/, const Team& /*team*/) { throw Error("a device cannot sum over ranks"); }

Method method_for(const Merged& /*op*/, const Team& /*team*/) { throw Error("the CPU merges no launches"); }

Method method_of(const Kernel& kernel, const Team& all) {
  // Waking the other threads takes some microseconds, which is longer than this much work.
  constexpr double kLeastFlops = 5e5, kLeastBytes = 1e5;
  const Work work = work_of(kernel);
  const Team team = work.flops < kLeastFlops && work.bytes < kLeastBytes ? Team() : all;
  return std::visit([&](const auto& op) { return method_for(op, team); }, kernel);
}

void require_float32(Kernel kernel) {
  const Operands operands = operands_of(kernel);
  for (const auto& views : {operands.reads, operands.writes, operands.updates}) {
    for (const View* view : views) {
      if (view->dtype == DType::f32 || view->dtype == DType::u8) continue;
      throw Error(formatted("{}: the CPU computes in fp32, not {}", name_of(kernel), name_of(view->dtype)));
    }
  }
}

}  // namespace

Routine choose(const Kernel& kernel, const Team& team) {
  require_float32(kernel);
  const Method unbound = method_of(kernel, team);
  return {.name = unbound.name,
          .workspace_bytes = unbound.workspace_floats * sizeof(float),
          .bind = [team](const Kernel& bound, std::byte* workspace) -> Call {
            return [run = method_of(bound, team).run, workspace](void*) {
              const FlushDenormals flush;
              run(reinterpret_cast<float*>(workspace));
            };
          }};
}

}  // namespace pmc::kernels::cpu
