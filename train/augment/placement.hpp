#pragma once

#include <vector>

#include "pmc/train/augment/depth.hpp"
#include "pmc/train/augment/new_person.hpp"
#include "pmc/train/augment/survey.hpp"

namespace pmc {

/// Throws Error, naming the program's option, if a range is impossible.
void validate(const PlacementOptions& options);

/// Finds places for new people, in one scene after another. One thread uses it at a time.
class Placer {
 public:
  /// The habits outlive this.
  Placer(const Habits& habits, const PlacementOptions& options, std::uint64_t seed)
      : habits_(habits), options_(options), seed_(seed) {}

  /// The scene must have its image. No one hides an earlier one. Empty if there is no room for as many as the options
  /// ask at least. A pure function of the scene, the seed and `attempt`.
  std::vector<NewPerson> place(const Scene& scene, std::uint64_t attempt);

 private:
  const Habits& habits_;
  PlacementOptions options_;
  std::uint64_t seed_;
  Depth depth_;
};

}  // namespace pmc
