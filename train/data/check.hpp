#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "pmc/train/data/citypersons.hpp"
#include "pmc/train/data/dataset.hpp"

namespace pmc {

/// The stages that a check counts people for.
inline constexpr std::array kPaperSizes{64, 128, 256};

struct SplitReport {
  Split split;
  std::size_t frames = 0;
  /// Their people are counted, though training needs the images.
  std::size_t frames_without_image = 0;
  /// Their people are not counted.
  std::size_t faulty_frames = 0;
  /// Those without a mask have only a box, or are wholly covered by others.
  std::size_t persons = 0, without_mask = 0;
  std::array<std::size_t, kPaperSizes.size()> eligible{}, too_short{}, too_tall{};
  /// Never trained on: riders, and frames with a group or crowd that is not split into people.
  std::size_t riders = 0, frames_with_crowd = 0;
  /// CityPersons' boxes of pedestrians.
  std::size_t pedestrian_boxes = 0;
};

struct DataReport {
  std::string description;
  std::vector<SplitReport> splits;
  std::vector<std::string> notes;
  /// One message for each faulty file.
  std::vector<std::string> faults;
  /// People from all over the data set: each crop, and beside it its mask over its labels. Empty without any.
  Image sheet;

  std::string text() const;
  std::string json() const;
};

/// Decodes every file once, and reports what training would use and skip. Faulty files do not stop it.
DataReport check_dataset(const Dataset& dataset, const std::optional<CityPersons>& citypersons = {}, int threads = 0,
                         const std::function<void(std::size_t done, std::size_t total)>& progress = {});

}  // namespace pmc
