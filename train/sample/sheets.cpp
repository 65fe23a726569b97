#include "pmc/train/sample/sheets.hpp"

namespace pmc {

std::vector<Image> sheet_row(std::span<const CropPixel> crop, int size, std::span<const Image> painted) {
  std::vector<Image> row(2, to_image(crop, size));
  for (std::size_t i = 0; i < crop.size(); ++i) {
    if (crop[i].is_person()) row.back().pixels[i] = {128, 128, 128};
  }
  row.append_range(painted);
  return row;
}

}  // namespace pmc
