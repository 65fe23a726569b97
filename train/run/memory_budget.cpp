#include "pmc/train/run/memory_budget.hpp"

#include <algorithm>
#include <array>

#include "pmc/engine/backends/host_device.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

/// Plans as another device would, but with no workspaces. It answers at once, even for tensors too large to be timed.
class Estimator final : public HostDevice {
 public:
  explicit Estimator(const Device& real) : real_(real) {}

  std::string description() const override { return real_.description(); }
  bool supports(DType compute) const override { return real_.supports(compute); }
  bool overlaps_tasks() const override { return real_.overlaps_tasks(); }
  bool is_host() const override { return real_.is_host(); }
  kernels::Routine choose(const kernels::Kernel& /*kernel*/) override { return {}; }

 private:
  const Device& real_;
};

/// Lets one rank plan without the others.
class AbsentRanks final : public Ranks {
  kernels::Routine choose(const kernels::AllReduce& /*op*/, Device& /*device*/) override { return {}; }
};

struct Need {
  std::size_t each_rank, leader_only;

  std::size_t of(int ranks) const { return ranks * each_rank + leader_only; }
};

Need need_of(Device& device, const StepOptions& options) {
  StepGraph traced(options);
  const std::size_t weights = ParameterStore::bytes_for(traced.graph);
  std::size_t painted = 0;
  for (const auto& [name, parameter] : traced.graph.parameters()) painted += parameter.stored_count() * sizeof(float);
  AbsentRanks absent;
  const Plan plan = compile(std::move(traced.graph), device, {.fuse = options.compile.fuse, .ranks = &absent});
  return {weights + plan.arena_bytes, painted + (device.is_host() ? weights : 0)};
}

void require_room_for_snapshot(const StepOptions& options) {
  const std::size_t needed = ParameterStore::bytes_for(StepGraph(options).graph), available = available_host_bytes();
  if (needed <= available) return;
  throw Error(formatted("too little memory: a checkpoint of phase {} needs {} MiB on the host, which has {} MiB free",
                        options.phase.name(), needed >> 20U, available >> 20U));
}

}  // namespace

std::size_t training_bytes(Device& device, const StepOptions& options) { return need_of(device, options).of(1); }

MemoryBudget::MemoryBudget(Device& device, const Ranks& ranks)
    : device_(device),
      sharers_(device.is_host() ? ranks.count_on_host() : 1),
      own_bytes_(device.available_bytes()),
      shared_bytes_(sharers_ > 1 ? available_shared_bytes() : own_bytes_) {}

std::optional<MemoryBudget::Shortage> MemoryBudget::shortage(const StepOptions& options) const {
  // The exact size is sought only if a lower bound fits.
  Estimator estimator(device_);
  for (Device* planner : std::array<Device*, 2>{&estimator, &device_}) {
    const Need need = need_of(*planner, options);
    if (need.of(sharers_) > shared_bytes_) return Shortage{sharers_, need.of(sharers_), shared_bytes_};
    if (need.of(1) > own_bytes_) return Shortage{1, need.of(1), own_bytes_};
  }
  return std::nullopt;
}

int MemoryBudget::fitting_batch(std::span<const StepOptions> steps, int too_large) const {
  int fits = 0;
  while (fits + 1 < too_large) {
    const int batch = (fits + too_large) / 2;
    const auto fits_at_batch = [&](StepOptions options) {
      options.batch = batch;
      return !shortage(options);
    };
    (std::all_of(steps.rbegin(), steps.rend(), fits_at_batch) ? fits : too_large) = batch;
  }
  return fits;
}

void MemoryBudget::require(std::span<const StepOptions> steps) const {
  // The last phases need the most, so that is the size to report.
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    const std::optional<Shortage> found = shortage(*step);
    if (!found) {
      if (!device_.is_host()) require_room_for_snapshot(*step);
      continue;
    }
    const int batch = fitting_batch(steps, step->batch);
    throw Error(formatted("too little memory: phase {} needs {} MiB at batch {}{}, and {} has {} MiB free; {}",
                          step->phase.name(), found->needed >> 20U, step->batch,
                          found->ranks > 1 ? formatted(" for the {} ranks on this host", found->ranks) : "",
                          device_.description(), found->available >> 20U,
                          batch > 0          ? formatted("--set batch={} would fit", batch)
                          : found->ranks > 1 ? "no batch would fit, but fewer ranks with more threads each may"
                                             : "no batch would fit, but a narrower model may, such as --preset quick"));
  }
}

}  // namespace pmc
