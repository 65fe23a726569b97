#pragma once

#include "pmc/kernels/cuda/launch.cuh"

// Expands crops' bytes. A thread takes one pack of a pixel's planes in every copy of the batch, and the first pack's
// thread takes the image and the mask too. The stores bound it: a pixel's threads share its few bytes in the cache.

namespace pmc::kernels::cuda {

template <class T>
__global__ void __launch_bounds__(kThreads) condition_kernel(const Condition op) {
  begin_kernel();
  const Place at = own_place(op.planes.c);
  if (at.pixel >= op.image.pixels()) return;
  const Position position = position_in(op.image, at.pixel);
  const StagePixel<float> seen = op.read<float>(position.image, position.row, position.column);
  if (at.channel == 0) {
    store<T>(op.image, at.pixel, 0, make_pack([&](int i) { return seen.image(i); }));
    store<T>(op.mask, at.pixel, 0, make_pack([&](int i) { return seen.mask(i); }));
  }
  const Pack planes = make_pack([&](int i) { return seen.plane(at.channel + i, op.use_maps); });
  for (std::int64_t pixel = at.pixel; pixel < op.planes.pixels(); pixel += op.image.pixels()) {
    store<T>(op.planes, pixel, at.channel, planes);
  }
}

template <class T>
Routine routine(const Condition& op) {
  return elementwise(condition_kernel<T>, packs_of(op.image) * (op.planes.c / kPack));
}

}  // namespace pmc::kernels::cuda
