#pragma once

#include <cstddef>
#include <vector>

#include "pmc/train/augment/augment.hpp"
#include "pmc/train/augment/output.hpp"

namespace pmc {

/// Goes round the scenes until `output` has the report's number of frames, and returns the attempts that made them.
/// It reads, places and writes on worker threads while it paints on the caller's. Throws Error if no scene has room.
std::vector<std::size_t> make_frames(const Scenes& scenes, const Habits& habits, Composer& composer,
                                     const Output& output, const AugmentOptions& options, AugmentReport& report);

}  // namespace pmc
