#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "pmc/train/run/phase_runner.hpp"
#include "pmc/train/run/training.hpp"

// What to tell the user of a run that has diverged. `saved` is the number of steps at its latest checkpoint.
namespace pmc {

/// Something that is not finite was seen after `last` steps, and nothing after `sound`.
struct Suspicion {
  std::string what;
  std::int64_t sound, last;
};

/// By the time that a loss shows it, NaN is in every weight. But runs repeat exactly, so `phase`, loaded from the
/// checkpoint, takes the steps again until a tensor goes wrong or `gives_up` returns true.
std::string find_cause(const Suspicion& suspicion, PhaseRunner& phase, const Schedule& schedule, std::int64_t saved,
                       const std::function<bool()>& gives_up);

/// The options with which to train on.
std::string way_on(const TrainOptions& options, const Schedule& schedule, std::int64_t saved);

}  // namespace pmc
