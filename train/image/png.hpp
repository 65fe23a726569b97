#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "pmc/train/image/image.hpp"

namespace pmc {

/// Any PNG as 8-bit colour. Alpha is dropped and gamma is not applied, as in the loaders that detectors use.
Image read_png(const std::filesystem::path& path);

/// A map of ids, with the numbers that the file stores: never stretched, and never looked up in a palette.
struct StoredMap {
  /// Grey levels or palette indices. In a file of true colours, indices into `colours`.
  Raster<std::uint16_t> numbers;
  /// The palette, or the distinct true colours with black first. Empty for a grey file, even one saved as RGB.
  std::vector<Rgb> colours;
  bool true_colour = false;
  int bits = 8;
  /// Empty unless some pixels are more transparent than others.
  Raster<std::uint8_t> alpha;
};
StoredMap read_png_map(const std::filesystem::path& path);

/// The file appears whole or not at all.
void write_png(const std::filesystem::path& path, const Image& image);
void write_png(const std::filesystem::path& path, const Raster<std::uint8_t>& grey);
void write_png(const std::filesystem::path& path, const Raster<std::uint16_t>& grey);

}  // namespace pmc
