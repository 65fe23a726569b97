#pragma once

#include "pmc/kernels/cuda/tile.cuh"

// A loss's value and gradients in one launch, bound by memory. All channels add into one number, so the tiling sees
// the tensor as a single image whose "pixels" are its packs.

namespace pmc::kernels::cuda {

template <class T>
__global__ void __launch_bounds__(kThreads) loss_kernel(const Loss op, const Tiling tiling) {
  begin_kernel();
  const Tile tile(tiling);
  Pack sum[1];
  tile.each_pixel([&](int index) {
    const Place at = place_of(index, op.a.c);
    const Pack a = load<T>(op.a, at.pixel, at.channel), b = load_optional<T>(op.b, at.pixel, at.channel);
    Pack da, db;
    each_channel([&](int i) {
      const LossTerm<float> term = op.term(a[i], b[i], at.channel + i);
      sum[0][i] += term.value;
      da[i] = op.scale * term.da;
      db[i] = op.scale * term.db;
    });
    store<T>(op.da, at.pixel, at.channel, da);
    store<T>(op.db, at.pixel, at.channel, db);
  });
  if (!op.value || !tile.sum_image(sum) || !tile.leads()) return;
  Pack value;
  each_channel([&](int i) { value[0] += op.scale * sum[0][i]; });
  store<float>(op.value, 0, 0, value);
}

template <class T>
Routine routine(const Loss& op) {
  constexpr int kMaxChunks = 1024;
  const int packs = packs_of(op.a);
  const Tiling tiling{.pixels = packs, .chunk_pixels = divide_up(packs, kMaxChunks * kThreads) * kThreads};
  return tiled(tiling, loss_kernel<T>);
}

}  // namespace pmc::kernels::cuda
