#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pmc/train/augment/placement.hpp"
#include "pmc/train/model_file.hpp"

namespace pmc {

struct AugmentOptions {
  std::filesystem::path out;
  /// By default, as many as the split has.
  std::optional<std::size_t> frames;
  Split split = Split::train;
  PlacementOptions placement;
  /// See CityPersons::find.
  std::filesystem::path citypersons;
  /// Another data set, whose training split gives the shapes and heights.
  std::optional<Dataset> shapes_from;
  /// How many of the first frames get a preview sheet.
  std::size_t previews = 20;
  std::uint64_t seed = 0;
  DType compute = DType::f32;
  int threads = 0;

  /// Both are called one at a time, from any thread.
  std::function<void(std::string_view task, std::size_t done, std::size_t total)> progress = [](auto...) {};
  std::function<void(const std::string& note)> say = [](const std::string&) {};
};

struct AugmentReport {
  std::size_t frames = 0, people = 0;
  /// Frames that an earlier run had written, and tries at a source that had no room.
  std::size_t frames_kept = 0, without_room = 0;
  std::size_t shapes = 0;
  /// Crowds and ignored regions of the original and validation frames, which the YOLO labels lack.
  std::size_t not_in_yolo = 0;
  /// In seconds. The last four overlap, and each is summed over the threads that did it.
  struct Times {
    double total = 0, survey = 0, read = 0, place = 0, paint = 0, write = 0;
  } seconds;

  std::string text() const;
  std::string json() const;
};

/// Adds people to the data set's frames, and writes the new frames with labels for detectors: see docs/augment.md.
/// `models` are a cascade's stages, smallest first. The same call again goes on with a run that was stopped.
AugmentReport augment(Device& device, std::span<const Model> models, const Dataset& dataset,
                      const AugmentOptions& options);

}  // namespace pmc
