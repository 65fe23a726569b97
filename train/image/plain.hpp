#pragma once

#include <filesystem>

#include "pmc/train/image/image.hpp"

namespace pmc {

/// A BMP, TGA or binary PNM file, or a GIF's first picture, through stb_image. Throws Error for any other file.
Image read_plain_image(const std::filesystem::path& path);

}  // namespace pmc
