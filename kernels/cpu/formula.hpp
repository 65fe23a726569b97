#pragma once

#include <cstring>

#include "pmc/kernels/cpu/team.hpp"
#include "pmc/kernels/ops/formula.hpp"

namespace pmc::kernels::cpu {

/// Any kernel with a formula, as plain loops that the compiler may vectorise for the baseline instruction set.
template <HasFormula Op>
void compute(const Op& op, const Team& team) {
  const auto load = [](const View& view, Index pixel, int channel) {
    PackOf<float> pack;
    std::memcpy(pack.values, view.at<float>(pixel) + channel, sizeof pack.values);
    return pack;
  };
  team.share(Index{op.y.n} * op.y.h, Index{op.y.w} * op.y.c, [&](Range lines) {
    const Op own = op;  // A copy, which the compiler can see that no store changes.
    const View& y = own.y;
    for (Index line = lines.first; line < lines.end(); ++line) {
      const int image = line / y.h, row = line % y.h;
      for (int column = 0; column < y.w; ++column) {
        const Index pixel = line * y.w + column;
        for (int channel = 0; channel < y.c; channel += kPack) {
          const PackOf<float> pack = own.template formula<float>({image, row, column, pixel, channel}, load);
          std::memcpy(y.at<float>(pixel) + channel, pack.values, sizeof pack.values);
        }
      }
    }
  });
}

}  // namespace pmc::kernels::cpu
