#pragma once

#include "pmc/kernels/ops/formula.hpp"

namespace pmc::kernels {

/// Where y is the larger map, it is x with a border that mirrors x about its edge pixels. Where y is the smaller, it is
/// the gradient of that: x with its border folded back and added. The border is narrower than the smaller map.
struct Reflect {
  static constexpr auto kName = "reflect";
  View x, y;

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    PackOf<Real> sum;
    each_source(at.image, at.row, at.column, [&](std::int64_t source) { sum += load(x, source, at.channel); });
    return sum;
  }

  /// Calls visit(pixel of x) for each term of a pixel of y.
  template <class Visit>
  PMC_HOST_DEVICE void each_source(int image, int row, int column, const Visit& visit) const {
    along(row, x.h, y.h,
          [&](int from_row) { along(column, x.w, y.w, [&](int from) { visit(x.pixel(image, from_row, from)); }); });
  }

  template <class Visit>
  PMC_HOST_DEVICE static void along(int place, int x_side, int y_side, const Visit& visit) {
    if (y_side > x_side) {
      const int inside = place - (y_side - x_side) / 2, last = x_side - 1;
      visit(inside < 0 ? -inside : inside > last ? 2 * last - inside : inside);
      return;
    }
    const int border = (x_side - y_side) / 2, last = y_side - 1;
    visit(border + place);
    if (place > 0 && place <= border) visit(border - place);
    if (place < last && last - place <= border) visit(border + 2 * last - place);
  }
  Operands operands() { return {.reads = {&x}, .writes = {&y}}; }
  bool operator==(const Reflect&) const = default;
};

}  // namespace pmc::kernels
