#pragma once

#include <cstdint>

#include "pmc/train/image/image.hpp"

namespace pmc {

/// Bilinear, with antialiasing when it shrinks: bit for bit Pillow's `resize(size, BILINEAR)`.
Image resize(const Image& source, int width, int height);

/// Among `from` pixels, the one under the centre of pixel `at` of `to`, as in Pillow's `resize(size, NEAREST)`.
inline int nearest_pixel(std::int64_t at, std::int64_t from, std::int64_t to) {
  return static_cast<int>((2 * at + 1) * from / (2 * to));
}

}  // namespace pmc
