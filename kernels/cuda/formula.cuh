#pragma once

#include "pmc/kernels/cuda/launch.cuh"

// Any kernel with a formula, a thread for each pack of y.

namespace pmc::kernels::cuda {

template <class T, class Op>
__global__ void __launch_bounds__(kThreads) formula_kernel(const Op op) {
  begin_kernel();
  const Place at = own_place(op.y.c);
  if (at.pixel >= op.y.pixels()) return;
  const Position position = position_in(op.y, at.pixel);
  const Site site{position.image, position.row, position.column, at.pixel, at.channel};
  const auto read = [](const View& view, std::int64_t pixel, int channel) { return load<T>(view, pixel, channel); };
  store<T>(op.y, at.pixel, at.channel, op.template formula<float>(site, read));
}

template <class T, HasFormula Op>
Routine routine(const Op& op) {
  return elementwise(formula_kernel<T, Op>, packs_of(op.y));
}

}  // namespace pmc::kernels::cuda
