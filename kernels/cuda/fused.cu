// All kernels but the convolutions are compiled here, since nvcc rereads the standard headers for each file and
// architecture. Each header gives a routine<T>(op) for its ops, where T is the compute type.

#include "pmc/kernels/cuda/fused.hpp"

#include <string>
#include <type_traits>

#include "pmc/kernels/cuda/adam.cuh"
#include "pmc/kernels/cuda/attention.cuh"
#include "pmc/kernels/cuda/box.cuh"
#include "pmc/kernels/cuda/condition.cuh"
#include "pmc/kernels/cuda/formula.cuh"
#include "pmc/kernels/cuda/loss.cuh"
#include "pmc/kernels/cuda/norm.cuh"
#include "pmc/kernels/cuda/pointwise.cuh"
#include "pmc/kernels/cuda/reduction.cuh"
#include "pmc/kernels/cuda/resample.cuh"
#include "pmc/kernels/cuda/trial_kernels.cuh"
#include "pmc/kernels/error.hpp"

namespace pmc::kernels::cuda {
namespace {

/// Threads count packs in an int, with room to round up to whole tiles.
constexpr std::int64_t kMaxElements = std::int64_t{kPack} << 30U;

/// Float32 unless an operand is bf16.
DType compute_type(Kernel kernel) {
  const Operands operands = operands_of(kernel);
  DType compute = DType::f32;
  for (const auto* views : {&operands.reads, &operands.writes, &operands.updates}) {
    for (const View* view : *views) {
      if (view->dtype == DType::f64) throw Error("the CUDA back end computes in fp32 or bf16, not in fp64");
      if (view->elements() > kMaxElements) {
        throw Error("a tensor of " + std::to_string(view->elements()) + " values is too large for the CUDA kernel " +
                    std::string(name_of(kernel)) + ". Lower the batch");
      }
      if (view->dtype == DType::bf16) compute = DType::bf16;
    }
  }
  return compute;
}

template <class Op>
concept Convolution = requires(Op op) { op.geometry; };

template <class T>
struct RoutineOf {
  template <class Op>
  Routine operator()(const Op& op) const {
    if constexpr (Convolution<Op> || std::is_same_v<Op, Merged>) {
      throw Error("a convolution has candidates, and no single routine");
    } else if constexpr (std::is_same_v<Op, AllReduce>) {
      throw Error("a device cannot sum over ranks");
    } else {
      return routine<T>(op);
    }
  }
};

}  // namespace

Routine fused_routine(const Kernel& kernel) {
  if (compute_type(kernel) == DType::bf16) return std::visit(RoutineOf<Bf16>{}, kernel);
  return std::visit(RoutineOf<float>{}, kernel);
}

}  // namespace pmc::kernels::cuda
