#pragma once

#include "pmc/kernels/ops/code_hash.hpp"

// Formulas on pictures and their masks.

namespace pmc::kernels {

/// y = x moved by up to `reach` pixels each way, with zeros coming in. Each image's move is drawn from its code.
struct RandomShift {
  static constexpr auto kName = "random_shift";
  View x;
  View code;  ///< [n, 1, 1, c]
  View y;
  int reach = 0;
  std::uint32_t stream = 0;
  int direction = 1;  ///< -1 moves it back, which is the gradient.

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    const std::uint32_t draw = hash_of_code(code, at.image, stream, load), choices = 2 * reach + 1;
    const int row = at.row + direction * (static_cast<int>(draw % choices) - reach);
    const int column = at.column + direction * (static_cast<int>(draw / choices % choices) - reach);
    if (row < 0 || row >= x.h || column < 0 || column >= x.w) return {};
    return load(x, x.pixel(at.image, row, column), at.channel);
  }
  Operands operands() { return {.reads = {&x, &code}, .writes = {&y}}; }
  bool operator==(const RandomShift&) const = default;
};

/// A picture's detail is what it differs by from its 3x3 means, with the edge pixels repeated. This multiplies the
/// detail's grey, which is the mean of its three channels, by one factor, and the rest of it by another. The map is
/// linear and symmetric, and so is its own gradient.
struct ScaleDetail {
  static constexpr auto kName = "scale_detail";
  View x, y;
  float grey = 1, colour = 1;

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    const auto inside = [](int place, int side) { return place < 0 ? 0 : place < side ? place : side - 1; };
    PackOf<Real> sum;
    for (int down = -1; down <= 1; ++down) {
      const std::int64_t row = x.pixel(at.image, inside(at.row + down, x.h), 0);
      for (int across = -1; across <= 1; ++across) sum += load(x, row + inside(at.column + across, x.w), 0);
    }
    const PackOf<Real> mean = sum * (Real{1} / 9), own = load(x, at.pixel, 0);
    const Real shade = (own[0] + own[1] + own[2] - mean[0] - mean[1] - mean[2]) / 3;
    const Real rest = (Real{grey} - colour) * shade;
    return make_pack([&](int i) { return mean[i] + colour * (own[i] - mean[i]) + (i < 3 ? rest : Real{0}); });
  }
  Operands operands() { return {.reads = {&x}, .writes = {&y}}; }
  bool operator==(const ScaleDetail&) const = default;
};

/// y's 8 channels are the mask times 8 overlapping triangles of height 2, centred on rows evenly spaced from the top
/// edge to the bottom one. The mask repeats along a larger batch.
struct HeightBands {
  static constexpr auto kName = "height_bands";
  View mask, y;

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    const Real peak = 2 * load(mask, mask.pixel(at.image % mask.n, at.row, at.column), 0)[0];
    const Real place = (at.row + Real{0.5}) / y.h * (kPack - 1);
    return make_pack([&](int band) {
      const Real distance = place < band ? band - place : place - band;
      return distance < 1 ? peak * (1 - distance) : Real{0};
    });
  }
  Operands operands() { return {.reads = {&mask}, .writes = {&y}}; }
  bool operator==(const HeightBands&) const = default;
};

}  // namespace pmc::kernels
