#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pmc/train/data/crops.hpp"
#include "pmc/train/sample/difference.hpp"
#include "pmc/train/sample/painter.hpp"

namespace pmc {

struct SampleOptions {
  std::filesystem::path out;
  /// By default the validation split, if it has images.
  std::optional<Split> split;
  int codes = 5;
  /// So many images on the way from each person's first code to the second. 0 for none.
  int interpolation = 0;
  /// Also paints each person from the encoder's code for them, for the sheets and the report.
  bool rebuild = false;
  Weights weights = Weights::average;
  std::uint64_t seed = 0;
  DType compute = DType::f32;
  CropOptions crops;
  /// In people.
  std::function<void(std::size_t done, std::size_t total)> progress;
};

struct SampleReport {
  Split split = Split::val;
  int size = 0;
  std::size_t people = 0;
  /// "sampled" and "rebuilt" are against the real crop, and "spread" is between the samples of two codes.
  /// Each is there only if it was measured.
  std::map<std::string, Difference> differences;
  std::vector<std::filesystem::path> sheets;

  std::string text() const;
  std::string json() const;
};

/// Paints every person that the model's stage takes. Under `out` it writes SIZE/PERSON_CODE.png, sheet-SIZE-PAGE.png
/// and interpolation-SIZE-PAGE.png. Memory does not grow with the number of people if the crops are cached.
SampleReport write_samples(Device& device, const Model& model, const Dataset& dataset, const SampleOptions& options);

/// Along the arc from `from` at 0 to `to` at 1. A straight line would pass through codes shorter than any in training.
Code interpolate(const Code& from, const Code& to, double fraction);

}  // namespace pmc
