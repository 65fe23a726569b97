#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "pmc/train/run/phase_runner.hpp"

// How long the rest of a run will take.
namespace pmc {

/// The part of a phase that is still to be trained.
struct PhaseAhead {
  Moment first;
  std::int64_t steps;
  StepOptions options;
};

/// The work of all the phases after the first, in steps of the first.
double steps_after_first(const Device& device, std::span<const PhaseAhead> phases);

/// The mean over the ranks, from taking one step again and again for half a second. `pulse` is called after each.
double seconds_per_step(Device& device, Ranks& ranks, PhaseRunner& phase, const Moment& moment,
                        const std::function<void()>& pulse);

}  // namespace pmc
