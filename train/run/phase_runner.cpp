#include "pmc/train/run/phase_runner.hpp"

#include <algorithm>
#include <ranges>

#include "pmc/kernels/format.hpp"

namespace pmc {

PhaseRunner::PhaseRunner(Device& device, Ranks& ranks, const StepOptions& options, Feeder feeder,
                         const std::function<void(ParameterStore&)>& load)
    : ranks_(ranks),
      step_(device, options,
            [&](ParameterStore& weights) {
              if (ranks.leads()) load(weights);
              weights.broadcast(ranks);
            }),
      feeder_(std::move(feeder)),
      average_(device, options.compute, step_.weights()) {}

void PhaseRunner::advance(const Moment& moment) {
  feeder_.fill(step_, moment, ranks_.rank());
  step_.run(moment.current, moment.earlier);
  average_.follow(moment.stage_step + 1, moment.step + 1 == moment.stage_end);
}

std::optional<std::string> PhaseRunner::advance_watched(const Moment& moment) {
  feeder_.fill(step_, moment, ranks_.rank());
  const std::vector<Launch>& launches = step_.plan().launches;
  std::vector<double> first_by_rank(ranks_.count());
  first_by_rank[ranks_.rank()] = static_cast<double>(step_.run_watched(moment.current, moment.earlier));
  ranks_.sum(first_by_rank);
  const auto first = static_cast<std::size_t>(std::ranges::min(first_by_rank));
  if (first == launches.size()) return std::nullopt;
  return formatted("the result of {} in {}", kernels::name_of(launches[first].kernel), launches[first].label);
}

Losses PhaseRunner::losses() {
  Losses means = step_.losses();
  std::vector sums(std::from_range, std::views::values(means));
  ranks_.sum(sums);
  for (auto [mean, sum] : std::views::zip(std::views::values(means), sums)) mean = sum / ranks_.count();
  return means;
}

}  // namespace pmc
