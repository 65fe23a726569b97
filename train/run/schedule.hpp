#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pmc/train/settings.hpp"
#include "pmc/train/step.hpp"

namespace pmc {

/// What the schedule asks of one step. Steps count from 0, through the whole run.
struct Moment {
  std::int64_t step = 0;
  Phase phase;
  std::int64_t stage_step = 0;  ///< Counted from the start of the stage.
  std::int64_t phase_start = 0;
  std::int64_t phase_end = 0, stage_end = 0;  ///< The first steps that are past them.
  Pace current;
  Pace earlier;  ///< The previous stage's, in a joint phase.

  /// How many steps the stage has in all.
  std::int64_t stage_steps() const { return stage_step + stage_end - step; }
};

/// Each stage trains at a constant rate for half of its steps, and then at one that falls linearly to zero. From stage
/// 2 on, the second half is the joint phase.
class Schedule {
 public:
  /// `crop_counts` has one count for each stage.
  Schedule(const Settings& settings, std::span<const std::size_t> crop_counts);

  std::int64_t steps() const { return stage_ends_.back(); }
  /// `step` is below steps().
  Moment at(std::int64_t step) const;

 private:
  Config config_;
  std::vector<std::int64_t> stage_ends_;
};

}  // namespace pmc
