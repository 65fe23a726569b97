// The kernels of ops/box.hpp that search. They touch few values, so they are plain loops.
#include "pmc/kernels/cpu/box.hpp"

namespace pmc::kernels::cpu {

void compute(const BoundingBox& op, const Team& team) {
  team.run(op.mask.n, [&](Index image, int) {
    BoundingBox::Extent found = op.nothing();
    for (int row = 0; row < op.mask.h; ++row) {
      for (int column = 0; column < op.mask.w; ++column) {
        if (*op.mask.at<float>(op.mask.pixel(image, row, column)) > 0) {
          found = found.with(BoundingBox::Extent::of(row, column));
        }
      }
    }
    op.store(image, found);
  });
}

void compute(const PyramidPool& op, const Team& team) {
  team.run(op.y.pixels(), [&](Index pixel, int) {
    const int image = pixel / PyramidPool::kBins;
    const auto x = [&](int place) { return *op.x.at<float>(op.x.pixel(image, 0, 0) + place); };
    const Rectangle bin = op.bin(image, pixel % PyramidPool::kBins);
    int best = op.place(bin, 0);
    for (int i = 1; i < bin.height * bin.width; ++i) {
      if (const int place = op.place(bin, i); x(place) > x(best)) best = place;
    }
    float *y = op.y.at<float>(pixel), *winner = op.winners.at<float>(pixel);
    std::fill_n(y, kPack, 0.0F);
    std::fill_n(winner, kPack, 0.0F);
    *y = x(best);
    *winner = best;
  });
}

}  // namespace pmc::kernels::cpu
