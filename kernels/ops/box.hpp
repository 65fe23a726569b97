#pragma once

#include <cmath>

#include "pmc/kernels/ops/formula.hpp"

// A rectangle in each image, which differs from run to run while all shapes stay fixed. Boxes are [n, 1, 1, 8] and
// float32 whatever the compute type: top, left, height and width, then zeros. Only the first channel of a map counts.

namespace pmc::kernels {

struct Rectangle {
  int top, left, height, width;

  PMC_HOST_DEVICE bool holds(int row, int column) const {
    return row >= top && row < top + height && column >= left && column < left + width;
  }
};

/// The smallest box around the pixels where the mask is positive, grown to even bounds, so that a stride of 2 keeps it
/// whole, and to sides of at least `least`. An empty mask gives the least box in the middle.
struct BoundingBox {
  static constexpr auto kName = "bounding_box";
  View mask, boxes;
  int least = 2;  ///< Even, like the mask's sides, and no larger than they.

  /// The bounds of some pixels, with the ends excluded.
  struct Extent {
    int top, left, bottom, right;

    PMC_HOST_DEVICE static Extent of(int row, int column) { return {row, column, row + 1, column + 1}; }
    PMC_HOST_DEVICE Extent with(const Extent& other) const {
      return {top < other.top ? top : other.top, left < other.left ? left : other.left,
              bottom > other.bottom ? bottom : other.bottom, right > other.right ? right : other.right};
    }
  };
  PMC_HOST_DEVICE Extent nothing() const { return {mask.h, mask.w, 0, 0}; }

  PMC_HOST_DEVICE void store(int image, const Extent& found) const {
    float* box = boxes.at<float>(image);
    grow(found.top, found.bottom, mask.h, box[0], box[2]);
    grow(found.left, found.right, mask.w, box[1], box[3]);
    for (int c = 4; c < kPack; ++c) box[c] = 0;
  }
  PMC_HOST_DEVICE void grow(int first, int end, int side, float& start, float& length) const {
    first &= ~1;
    end = (end + 1) & ~1;
    const int count = end - first > least ? end - first : least, centred = (first + end - count) / 2 & ~1;
    start = static_cast<float>(centred < 0 ? 0 : centred > side - count ? side - count : centred);
    length = static_cast<float>(count);
  }
  Operands operands() { return {.reads = {&mask}, .writes = {&boxes}}; }
  bool operator==(const BoundingBox&) const = default;
};

/// Boxes as they lie on a map that convolutions have made of the image. They repeat along a larger batch.
struct BoxesOnMap {
  View boxes;
  int stride = 1;  ///< The image's pixels to one of the map's.
  int trim = 0;    ///< The map's rows and columns that each box has lost at its end.

  PMC_HOST_DEVICE Rectangle of(int image) const {
    const float* box = boxes.at<float>(image % boxes.n);
    return {static_cast<int>(box[0]) / stride, static_cast<int>(box[1]) / stride,
            static_cast<int>(box[2]) / stride - trim, static_cast<int>(box[3]) / stride - trim};
  }
  bool operator==(const BoxesOnMap&) const = default;
};

/// y = (the box's share of the map's area) ^ power inside the box, and 0 outside.
struct BoxMask {
  static constexpr auto kName = "box_mask";
  BoxesOnMap where;
  View y;
  float power = 0;

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& /*load*/) const {
    const Rectangle box = where.of(at.image);
    if (!box.holds(at.row, at.column)) return {};
    return {{std::pow(static_cast<Real>(box.height * box.width) / static_cast<Real>(y.area()), Real{power})}};
  }
  Operands operands() { return {.reads = {&where.boxes}, .writes = {&y}}; }
  bool operator==(const BoxMask&) const = default;
};

/// Spatial pyramid pooling: the maxima of x over each box cut into 4x4 bins, into 2x2, and whole. Where the bins do not
/// divide a side they overlap, as in PyTorch's adaptive pooling.
struct PyramidPool {
  static constexpr auto kName = "pyramid_pool";
  static constexpr int kBins = 16 + 4 + 1;
  View x;
  BoxesOnMap where;
  View y;        ///< [n, 1, kBins, 8]
  View winners;  ///< The same, in float32: each bin's first maximum, as row * x.w + column.

  PMC_HOST_DEVICE Rectangle bin(int image, int index) const {
    const Rectangle box = where.of(image);
    const int cuts = index < 16 ? 4 : index < 20 ? 2 : 1, place = index % (cuts * cuts);
    const int row = place / cuts, column = place % cuts;
    const int top = row * box.height / cuts, bottom = ((row + 1) * box.height + cuts - 1) / cuts;
    const int left = column * box.width / cuts, right = ((column + 1) * box.width + cuts - 1) / cuts;
    return {box.top + top, box.left + left, bottom - top, right - left};
  }
  /// Of a bin's pixel `index` in reading order, as in `winners`.
  PMC_HOST_DEVICE int place(const Rectangle& bin, int index) const {
    return (bin.top + index / bin.width) * x.w + bin.left + index % bin.width;
  }
  Operands operands() { return {.reads = {&x, &where.boxes}, .writes = {&y, &winners}}; }
  bool operator==(const PyramidPool&) const = default;
};

/// y, the gradient of the pool's x, is the sum of dy over the bins that a pixel has won.
struct PyramidPoolGradient {
  static constexpr auto kName = "pyramid_pool_gradient";
  View dy, winners, y;

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    const std::int64_t first = std::int64_t{at.image} * PyramidPool::kBins;
    const auto place = static_cast<float>(at.row * y.w + at.column);
    Real sum = 0;
    for (std::int64_t bin = first; bin < first + PyramidPool::kBins; ++bin) {
      if (*winners.at<float>(bin) == place) sum += load(dy, bin, 0)[0];
    }
    return {{sum}};
  }
  Operands operands() { return {.reads = {&dy, &winners}, .writes = {&y}}; }
  bool operator==(const PyramidPoolGradient&) const = default;
};

}  // namespace pmc::kernels
