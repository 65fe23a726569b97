#include "pmc/kernels/cuda/convolution.hpp"

#include "pmc/kernels/cuda/fused.hpp"

namespace pmc::kernels::cuda {
namespace {

/// A library call, and the kernels of ours around it. What passes between them lies at the start of the workspace.
struct Steps {
  std::vector<Kernel> before;
  BareConv bare;
  std::optional<Kernel> after;
  std::size_t staged_bytes = 0;
};

/// The kernel that takes the library's result on to the convolution's own, if it has more to do.
std::optional<Kernel> finisher(const Kernel& kernel, const View& raw) {
  if (const auto* op = std::get_if<Conv>(&kernel); op != nullptr && op->epilogue) {
    return Pointwise{.x = raw, .y = op->y, .epilogue = op->epilogue};
  }
  if (const auto* op = std::get_if<ConvDataGradient>(&kernel); op != nullptr && op->epilogue) {
    return Pointwise{.x = raw, .y = op->dx, .epilogue = op->epilogue};
  }
  if (const auto* op = std::get_if<ConvWeightGradient>(&kernel); op != nullptr && op->update) {
    return Adam{.gradient = raw, .update = op->update};
  }
  return std::nullopt;
}

/// With `densify`, the library sees no slices. `workspace` is null while the kernel is not bound.
Steps steps_of(const Kernel& kernel, bool densify, std::byte* workspace) {
  Steps steps{.bare = bare_convolution(kernel).value_or(BareConv{})};
  const auto stage = [&](View view) {
    view.stride = view.c;
    view.data = workspace != nullptr ? workspace + steps.staged_bytes : nullptr;
    steps.staged_bytes += align_to_256(view.elements() * size_of(view.dtype));
    return view;
  };
  View& output = steps.bare.output();
  if (finisher(kernel, output)) {
    output = stage(output);
    steps.after = finisher(kernel, output);
  }
  for (View* view : {&steps.bare.x, &steps.bare.y}) {
    if (!densify || view->dense()) continue;
    const View slice = *view;
    *view = stage(slice);
    if (view == &output) {
      steps.after = Copy{.x = *view, .y = slice};
    } else {
      steps.before.emplace_back(Copy{.x = slice, .y = *view});
    }
  }
  return steps;
}

/// For the elementwise kernels, which need no workspace.
Call bind_fused(const Kernel& bound) { return fused_routine(bound).bind(bound, nullptr); }

Routine routine_around(const LibraryPlan& plan, const Steps& shape, bool densify) {
  const auto bind = [plan, densify](const Kernel& bound, std::byte* workspace) -> Call {
    const Steps steps = steps_of(bound, densify, workspace);
    std::byte* scratch = plan.workspace_bytes > 0 ? workspace + steps.staged_bytes : nullptr;
    std::vector<Call> calls;
    calls.reserve(steps.before.size() + 2);
    for (const Kernel& kernel : steps.before) calls.push_back(bind_fused(kernel));
    calls.emplace_back([run = plan.run, bare = steps.bare, scratch](void* stream) {
      run(bare, scratch, static_cast<cudaStream_t>(stream));
    });
    if (steps.after) calls.push_back(bind_fused(*steps.after));
    return in_sequence(std::move(calls));
  };
  return {.name = densify ? plan.name + " on copies" : plan.name,
          .workspace_bytes = shape.staged_bytes + plan.workspace_bytes,
          .launches = static_cast<int>(shape.before.size()) + 1 + (shape.after ? 1 : 0),
          .bind = bind,
          .staged_bytes = shape.staged_bytes};
}

}  // namespace

std::optional<BareConv> bare_convolution(const Kernel& kernel) {
  if (const auto* op = std::get_if<Conv>(&kernel)) {
    return BareConv{BareConv::Result::y, op->x, op->filter, op->y, op->geometry};
  }
  if (const auto* op = std::get_if<ConvDataGradient>(&kernel)) {
    return BareConv{BareConv::Result::x, op->dx, op->filter, op->dy, op->geometry};
  }
  if (const auto* op = std::get_if<ConvWeightGradient>(&kernel)) {
    View gradient = op->filter_shape();
    gradient.dtype = op->x.dtype;  // cuDNN has no engine for a gradient that is wider than its inputs.
    return BareConv{BareConv::Result::filter, op->x, gradient, op->dy, op->geometry};
  }
  return std::nullopt;
}

Routine imagined_library_routine(const Kernel& convolution) {
  return routine_around({.name = "library"}, steps_of(convolution, false, nullptr), false);
}

std::vector<Routine> library_candidates(const Kernel& convolution, Cudnn& cudnn, Cublas* cublas) {
  const Steps direct = steps_of(convolution, false, nullptr), dense = steps_of(convolution, true, nullptr);
  std::vector<Routine> found;
  const auto offer = [&](const std::vector<LibraryPlan>& plans, bool densify) {
    for (const LibraryPlan& plan : plans) found.push_back(routine_around(plan, densify ? dense : direct, densify));
  };
  for (const auto heuristic : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    // In float32 the first offers mostly TF32. What is left of it is often only cuDNN's slowest engine.
    if (!found.empty() && direct.bare.x.dtype == DType::bf16) break;
    offer(cudnn.plans(direct.bare, heuristic), false);
    // cuDNN takes a slice, but its plans then ask for room for a dense copy. Our own copy may be the faster.
    if (dense.staged_bytes > direct.staged_bytes) offer(cudnn.plans(dense.bare, heuristic), true);
  }
  if (cublas != nullptr && is_matrix_product(direct.bare)) offer(cublas->plans(direct.bare), false);
  return found;
}

}  // namespace pmc::kernels::cuda
