#include "pmc/train/sample/difference.hpp"

#include <cstdlib>
#include <ranges>

namespace pmc {

void Difference::add(std::span<const CropPixel> crop, const Image& a, const Image& b) {
  for (const auto [pixel, first, second] : std::views::zip(crop, a.pixels, b.pixels)) {
    Sum& sum = pixel.is_person() ? inside_ : outside_;
    sum.levels +=
        std::abs(first.red - second.red) + std::abs(first.green - second.green) + std::abs(first.blue - second.blue);
    sum.count += 3;
  }
}

}  // namespace pmc
