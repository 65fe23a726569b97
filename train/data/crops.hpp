#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pmc/kernels/crop_pixel.hpp"
#include "pmc/train/data/dataset.hpp"
#include "pmc/train/image/image.hpp"

namespace pmc {

/// Which people a stage trains on, by the height of their mask in rows, bounds included.
struct CropRule {
  int size, min_height, max_height;
  /// In the training split, each person has a second crop that shows more of the street.
  bool zoomed_copy;

  bool takes(int height) const { return height >= min_height && height <= max_height; }
  /// The same with no upper bound: taller people are scaled down further.
  CropRule with_tall_people() const { return {size, min_height, std::numeric_limits<int>::max(), zoomed_copy}; }
  /// Such as "64 to 256 pixels tall".
  std::string heights() const;
};

/// The paper's rule for a stage of this size. Under 64 pixels, people from the size itself up to 256.
CropRule crop_rule(int size);

/// The square of `side` around the centre of `person`, moved inside `frame`, or centred on a frame too small for it.
Box crop_window(const Box& person, int side, const Box& frame);

/// The frame under `window`, resized to `size`, with instance `id` marked as the pedestrian.
std::vector<CropPixel> cut_crop(const Frame& frame, const Box& window, std::uint16_t id, int size);

/// Flips a crop left to right.
void mirror(std::span<CropPixel> crop, int size);

/// Writes `crop`, moved right and down by less than its size. What comes in repeats the edge, without the person.
void shift(std::span<const CropPixel> crop, int size, int right, int down, std::span<CropPixel> moved);

Image to_image(std::span<const CropPixel> crop, int size);

class CropStore;

/// Crops of one size, each row-major. Cheap to copy, and safe to read from many threads.
class CropSet {
 public:
  explicit CropSet(std::shared_ptr<const CropStore> store) : store_(std::move(store)) {}

  int size() const;
  std::size_t count() const;
  /// Throws Error if the crop turns out to be damaged in the cache, which is then removed.
  std::span<const CropPixel> operator[](std::size_t index) const;
  /// The frame and the instance, as in "aachen_000002_000019_24003". Safe as a file name.
  std::string name(std::size_t index) const;
  /// Of the crops' content, so it stays the same when the data set is moved or copied.
  std::uint64_t fingerprint() const;

 private:
  std::shared_ptr<const CropStore> store_;
};

struct CropOptions {
  /// Where the crops are kept and mapped from. Without it they are cut afresh and held in memory.
  std::optional<std::filesystem::path> cache_folder;
  int threads = 0;
  /// Only the first so many people of each rule, decoding no more frames than they need.
  std::size_t limit = SIZE_MAX;
  /// In frames. Called from any thread, one call at a time, and not at all when the cache has everything.
  std::function<void(std::size_t done, std::size_t total)> progress;
};

/// One set for each rule, in the order of frames and instances, from one parallel pass over the frames.
/// A fault in the data throws Error and leaves nothing in the cache.
std::vector<CropSet> load_crops(const Dataset& dataset, Split split, std::span<const CropRule> rules,
                                const CropOptions& options = {});

/// $XDG_CACHE_HOME/pmc or ~/.cache/pmc. Any number of runs can share it.
std::filesystem::path default_cache_folder();

}  // namespace pmc
