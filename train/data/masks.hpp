#pragma once

#include <filesystem>

#include "pmc/train/data/frame.hpp"
#include "pmc/train/image/png.hpp"

// Masks of a user's own, in which nothing says what a value means. Each function throws Error, naming `file`, if the
// values are not those of single objects, unless they are `trusted`.
namespace pmc {

/// A mask with 0, black or transparency for the background, and any other number or colour for each person.
InstanceMap people_from_mask(StoredMap stored, bool trusted, const std::filesystem::path& file);

/// A map with any number from `first` up, or any colour, for each object. Its class is the label under most of it.
InstanceMap objects_from_mask(const StoredMap& stored, int first, const LabelMap& labels, bool trusted,
                              const std::filesystem::path& file);

}  // namespace pmc
