#include "pmc/kernels/cuda/tuner.hpp"

#include <algorithm>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {
namespace {

constexpr auto kPlatformKey = "platform";

/// All that a kernel's candidates and their results depend on, such as
/// "conv bf16 stride 1 pad 1,1 reads 2x8x8x64 64x3x3x64 1x1x1x64 - - writes 2x8x8x64/128 activation 1".
std::string shape_of(const Kernel& kernel) {
  std::string text;
  const auto list = [&](std::string_view role, const std::vector<View*>& views) {
    if (!views.empty()) text += formatted(" {}", role);
    for (const View* view : views) {
      text += *view ? formatted(" {}x{}x{}x{}", view->n, view->h, view->w, view->c) : " -";
      if (!view->dense()) text += formatted("/{}", view->stride);
    }
  };
  const auto describe = [&](auto& op) {
    const Operands operands = op.operands();
    text += formatted("{}{} {}", text.empty() ? "" : " + ", op.kName, name_of(operands.reads.front()->dtype));
    if constexpr (requires { op.geometry; }) {
      text += formatted(" stride {} pad {},{}", op.geometry.stride, op.geometry.pad_h, op.geometry.pad_w);
    }
    list("reads", operands.reads);
    list("writes", operands.writes);
    list("updates", operands.updates);
    if constexpr (requires { op.epilogue; }) {
      text += formatted(" activation {}", static_cast<int>(op.epilogue.activation.kind));
    }
  };
  for (Kernel& part : parts_of(kernel)) std::visit(describe, part);
  return text;
}

std::size_t largest_workspace(const std::vector<Routine>& routines) {
  return std::ranges::max_element(routines, {}, &Routine::workspace_bytes)->workspace_bytes;
}

std::string name_in(const Tuner::Choices& choices, const std::string& shape) {
  const auto found = choices.find(shape);
  return found != choices.end() ? found->second : "";
}

}  // namespace

Tuner::Tuner(const Levers& levers, const cudaDeviceProp& card, std::function<void(const std::string&)> warn)
    : Chooser(levers, card.multiProcessorCount),
      warn_(std::move(warn)),
      flush_bytes_(std::size_t{2} * card.l2CacheSize),
      platform_(formatted("{}, {} multiprocessors, {}, {}", card.name, card.multiProcessorCount, Cudnn::version(),
                          cublas_.version())),
      choices_{{kPlatformKey, platform_}},
      proven_(choices_) {
  prepare(stream_.get());
}

void Tuner::prepare(cudaStream_t stream) {
  cudnn_.handle(stream);
  cublas_.handle(stream);
}

void Tuner::adopt(const Choices& choices) {
  if (name_in(choices, kPlatformKey) != platform_) return;
  for (const auto& [shape, name] : choices) {
    if (choices_[shape] != name) routines_.erase(shape);
    choices_[shape] = name;
  }
}

void Tuner::trust(const Choices& choices) {
  if (name_in(choices, kPlatformKey) == platform_) proven_.insert(choices.begin(), choices.end());
}

std::vector<Routine> Tuner::library_routines(const Kernel& convolution) {
  return library_candidates(convolution, cudnn_, &cublas_);
}

std::vector<Routine> Tuner::runnable(const Kernel& kernel) {
  std::vector<Routine> routines = candidates(kernel);
  if (routines.size() < 2) return routines;
  const Trial trial(kernel, largest_workspace(routines), false, stream_.get());
  std::erase_if(routines, [&](const Routine& routine) {
    return !runs(routine, shape_of(kernel), [&] { trial.run_once(routine); });
  });
  return routines;
}

Routine Tuner::pick(const Kernel& kernel) {
  const std::string shape = shape_of(kernel);
  if (!routines_.contains(shape)) {
    const Routine routine = best(kernel, shape);
    choices_[shape] = routine.name;
    routines_[shape] = routine;
    if (levers().checking) proven_[shape] = routine.name;
  }
  return routines_.at(shape);
}

bool Tuner::runs(const Routine& routine, const std::string& shape, const std::function<void()>& attempt) {
  try {
    attempt();
    return true;
  } catch (const Error& error) {
    // A library may refuse a plan only when it comes to run it. That costs nothing, unless the card has faulted.
    const bool ours = routine.name.contains("mma");
    check(cudaStreamSynchronize(stream_.get()),
          formatted("run {} for {}{}", routine.name, shape, ours ? " (PMC_CUDA_OFF=products leaves it out)" : ""));
    cudaGetLastError();
    refusal_ = error.what();
    if (ours) warn_(formatted("Rejected {} for {}: {}", routine.name, shape, refusal_));
    return false;
  }
}

Routine Tuner::best(const Kernel& kernel, const std::string& shape) {
  const std::string kept = name_in(choices_.contains(shape) ? choices_ : proven_, shape);
  const bool checks = levers().checking, trusts_kept = !checks || kept == name_in(proven_, shape);
  std::vector<Routine> routines = own_routines(kernel);
  // Listing a library's plans takes most of the time of a start with kept choices.
  if (const auto same = std::ranges::find(routines, kept, &Routine::name); same != routines.end() && trusts_kept)
    return *same;
  const std::size_t own_count = routines.size();
  std::vector<Routine> plain = plain_routines(kernel);
  if (plain.empty()) throw Error(formatted("{} has no deterministic plan for {}", platform_, shape));
  routines.insert(routines.end(), plain.begin(), plain.end());
  if (const auto same = std::ranges::find(plain, kept, &Routine::name); same != plain.end() && trusts_kept) {
    if (kept == kApart) return *same;
    const Trial empty(kernel, same->workspace_bytes, false, stream_.get());
    if (runs(*same, shape, [&] { empty.run_once(*same); })) return *same;
  }
  if (!checks && !levers().timing) {
    const auto modelled = std::ranges::min_element(routines, {}, &Routine::microseconds);
    if (modelled < routines.begin() + own_count) return *modelled;
  }

  Trial trial(kernel, largest_workspace(routines), checks, stream_.get());
  // The plainest routine that runs is the standard for the others: a library's first plan, on dense operands.
  std::ranges::stable_sort(plain, std::greater(), &Routine::launches);
  Trial::Outcome expected;
  const auto standard = std::ranges::find_if(plain, [&](const Routine& routine) {
    return !checks || runs(routine, shape, [&] { expected = trial.outcome(routine); });
  });
  if (standard == plain.end()) throw Error(formatted("no plan runs for {} on {}: {}", shape, platform_, refusal_));

  const auto passes = [&](const Routine& routine) {
    std::string fault;
    const auto attempt = [&] { checks ? void(fault = trial.fault(routine, expected)) : void(trial.run_once(routine)); };
    if (!runs(routine, shape, attempt)) return false;
    if (fault.empty()) return true;
    refusal_ = fault;
    warn_(formatted("Rejected {} for {}: against {}, {}", routine.name, shape, standard->name, fault));
    return false;
  };
  if (const auto same = std::ranges::find(routines, kept, &Routine::name); same != routines.end()) {
    if (passes(*same)) return *same;
    routines.erase(same);
  }
  if (levers().timing && !flush_) flush_ = allocate(flush_bytes_);
  const EarlyLaunches early(levers().early_launch);
  std::multimap<double, const Routine*> by_time;
  for (const Routine& routine : routines) {
    double time = routine.microseconds;
    if (!levers().timing ||
        runs(routine, shape, [&] { time = trial.microseconds(routine, {flush_.get(), flush_bytes_}); }))
      by_time.emplace(time, &routine);
  }
  for (const auto& [time, routine] : by_time) {
    if (passes(*routine)) return *routine;
  }
  throw Error(formatted("no plan runs for {} on {}: {}", shape, platform_, refusal_));
}

}  // namespace pmc::kernels::cuda
