#pragma once

#include <cstdint>
#include <filesystem>

#include "pmc/train/image/image.hpp"

namespace pmc {

/// 8192 x 8192, or any other shape of that area.
inline constexpr std::int64_t kMaxPixels = std::int64_t{1} << 26;

/// Throws Error, naming `file`, unless the size is positive and within kMaxPixels.
void check_image_size(const std::filesystem::path& file, std::int64_t width, std::int64_t height);

/// A PNG, JPEG, BMP, GIF, TGA or PNM file as 8-bit colour. Throws Error, naming the file, if it is damaged or of
/// another format.
Image read_image(const std::filesystem::path& path);

}  // namespace pmc
