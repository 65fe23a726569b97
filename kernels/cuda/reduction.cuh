#pragma once

#include "pmc/kernels/cuda/adam.cuh"
#include "pmc/kernels/cuda/pointwise.cuh"
#include "pmc/kernels/cuda/tile.cuh"

// The kernels of ops/reduction.hpp: one launch each, bound by one read of the input.

namespace pmc::kernels::cuda {

/// The work on one tile, which a convolution's block can do instead.
template <class T, class AnyTile>
__device__ __forceinline__ void start(const PixelSum& op, const AnyTile& tile) {
  Pack sum[1];
  tile.each_pixel(
      [&](int pixel) { sum[0] += load<T>(op.x, pixel, tile.channel()) * mask_at<T>(op.mask, op.x, pixel); });
  if (tile.sum_image(sum) && tile.leads()) store<T>(op.y, tile.image(), tile.channel(), sum[0] * op.scale);
}

template <class T>
__global__ void __launch_bounds__(kThreads) pixel_sum_kernel(const PixelSum op, const Tiling tiling) {
  begin_kernel();
  start<T>(op, Tile(tiling));
}

template <class T>
Routine routine(const PixelSum& op) {
  return tiled(tile_images(op.x), pixel_sum_kernel<T>);
}

template <class T>
__device__ __forceinline__ void sum_bias_gradient(const BiasGradient& op, const Tile& tile) {
  Pack sum[1];
  tile.each_pixel([&](int pixel) { sum[0] += load<T>(op.dy, pixel, tile.channel()); });
  if (!tile.sum_image(sum) || !tile.leads()) return;
  store<float>(op.dbias, 0, tile.channel(), sum[0]);
  if (op.update) PendingUpdate::at(op.update, tile.channel()).spend(op.update, sum[0]);
}

template <class T>
__global__ void __launch_bounds__(kThreads) bias_gradient_kernel(const BiasGradient op, const Tiling tiling) {
  begin_kernel();
  sum_bias_gradient<T>(op, Tile(tiling));
}

template <class T>
Routine routine(const BiasGradient& op) {
  return tiled(tile_batch(op.dy), bias_gradient_kernel<T>);
}

}  // namespace pmc::kernels::cuda
