#include "pmc/train/run/forecast.hpp"

#include <cmath>

#include "pmc/train/stopwatch.hpp"

namespace pmc {
namespace {

constexpr double kSecondsTimed = 0.5;

/// In proportion to a step's time. A GPU's launch takes as long as much arithmetic.
double work_of_step(const Device& device, StepOptions options) {
  constexpr double kFlopsPerLaunch = 1e9;
  options.compile.ranks = nullptr;
  const Plan plan = compile(StepGraph(options).graph, *make_reference_device());
  return plan.work().flops + (device.is_host() ? 0 : kFlopsPerLaunch * plan.launch_count());
}

}  // namespace

double steps_after_first(const Device& device, std::span<const PhaseAhead> phases) {
  double work = 0;
  for (const PhaseAhead& phase : phases.subspan(1))
    work += static_cast<double>(phase.steps) * work_of_step(device, phase.options);
  return work == 0 ? 0 : work / work_of_step(device, phases.front().options);
}

double seconds_per_step(Device& device, Ranks& ranks, PhaseRunner& phase, const Moment& moment,
                        const std::function<void()>& pulse) {
  const auto mean_over = [&](int steps) {
    const Stopwatch stopwatch;
    for (int step = 0; step < steps; ++step) {
      phase.advance(moment);
      pulse();
    }
    device.synchronize();
    double seconds = stopwatch.seconds() / steps / ranks.count();
    ranks.sum({&seconds, 1});
    return seconds;
  };
  mean_over(1);  // The first touches all the memory.
  return mean_over(static_cast<int>(std::ceil(kSecondsTimed / mean_over(1))));
}

}  // namespace pmc
