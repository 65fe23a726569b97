#pragma once

#include "pmc/kernels/cuda/tile.cuh"

// Instance norm with its activation, and its gradient. Where one block holds a whole map, it goes on from the sums to
// the result in the same launch, rereading from its cache. Larger maps take a second launch and are bound by memory.
// start() is the first launch's work on one tile, which a convolution's block can do instead.

namespace pmc::kernels::cuda {

template <class T>
__device__ __forceinline__ void normalize(const Norm& op, const Tile& tile, const Pack& mean, const Pack& scale) {
  tile.each_pixel([&](int pixel) {
    const Pack x = load<T>(op.x, pixel, tile.channel());
    store<T>(op.y, pixel, tile.channel(),
             activated(as_rectifier(op.activation), make_pack([&](int i) { return (x[i] - mean[i]) * scale[i]; })));
  });
}

__device__ __forceinline__ Pack squared_distance(const Pack& x, const Pack& from) {
  return make_pack([&](int i) { return (x[i] - from[i]) * (x[i] - from[i]); });
}

/// Squares are summed about the chunk's own mean, then moved to the image's, so that a large mean cancels nothing.
template <class T, class AnyTile>
__device__ __forceinline__ void start(const Norm& op, const AnyTile& tile) {
  const Tiling& tiling = tile.tiling();
  Pack mean, squares;
  tile.each_pixel([&](int pixel) { mean += load<T>(op.x, pixel, tile.channel()); });
  mean = tile.sum_rows(mean);
  each_channel([&](int i) { mean[i] /= tile.pixels_in(tile.chunk()); });
  tile.each_pixel([&](int pixel) { squares += squared_distance(load<T>(op.x, pixel, tile.channel()), mean); });
  squares = tile.sum_rows(squares);

  if (tiling.chunks() > 1) {
    if (!tile.publish({mean, squares})) return;
    mean = tile.sum_chunks([&](int chunk) { return tile.published(0, chunk) * tile.pixels_in(chunk); });
    each_channel([&](int i) { mean[i] /= tiling.pixels; });
    squares = tile.sum_chunks([&](int chunk) {
      Pack moved = squared_distance(tile.published(0, chunk), mean) * tile.pixels_in(chunk);
      moved += tile.published(1, chunk);
      return moved;
    });
  }
  const Pack scale = make_pack([&](int i) { return 1 / sqrtf(squares[i] / tiling.pixels + kNormEpsilon); });
  if (tile.leads()) {
    store<float>(op.statistics, 2 * tile.image(), tile.channel(), mean);
    store<float>(op.statistics, 2 * tile.image() + 1, tile.channel(), scale);
  }
  if (tiling.finishes()) normalize<T>(op, tile.whole_image(), mean, scale);
}

template <class T>
__global__ void __launch_bounds__(kThreads) norm_kernel(const Norm op, const Tiling tiling) {
  begin_kernel();
  start<T>(op, Tile(tiling));
}

/// A thread's channels' statistics, as an earlier launch stored them.
struct Statistics {
  Pack mean, scale;

  __device__ Statistics(const View& stored, const Tile& tile) {
    if (!tile.has_channel()) return;
    mean = load<float>(stored, 2 * tile.image(), tile.channel());
    scale = load<float>(stored, 2 * tile.image() + 1, tile.channel());
  }
};

template <class T>
__global__ void __launch_bounds__(kThreads) norm_apply_kernel(const Norm op, const Tiling tiling) {
  begin_kernel();
  const Tile tile(tiling);
  const Statistics statistics(op.statistics, tile);
  normalize<T>(op, tile, statistics.mean, statistics.scale);
}

template <class T>
Routine routine(const Norm& op) {
  const Tiling tiling = tile_images(op.x);
  if (tiling.chunks() == 1) return tiled(tiling, norm_kernel<T>);
  return tiled(tiling, norm_kernel<T>, norm_apply_kernel<T>);
}

/// Calls visit(pixel, u, g) for the thread's pixels, with u and g as NormGradient defines them.
template <class T, class AnyTile, class Visit>
__device__ __forceinline__ void each_normalized(const NormGradient& op, const AnyTile& tile,
                                                const Statistics& statistics, const Visit& visit) {
  tile.each_pixel([&](int pixel) {
    const Pack x = load<T>(op.x, pixel, tile.channel()), dy = load<T>(op.dy, pixel, tile.channel());
    const Pack u = make_pack([&](int i) { return (x[i] - statistics.mean[i]) * statistics.scale[i]; });
    visit(pixel, u, gated(as_rectifier(op.activation), u, dy));
  });
}

template <class T>
__device__ __forceinline__ void store_norm_gradient(const NormGradient& op, const Tile& tile,
                                                    const Statistics& statistics, const Pack& mean_g,
                                                    const Pack& mean_gu) {
  each_normalized<T>(op, tile, statistics, [&](int pixel, const Pack& u, const Pack& g) {
    store<T>(op.dx, pixel, tile.channel(),
             make_pack([&](int i) { return statistics.scale[i] * (g[i] - mean_g[i] - u[i] * mean_gu[i]); }));
  });
}

template <class T, class AnyTile>
__device__ __forceinline__ void start(const NormGradient& op, const AnyTile& tile) {
  const Tiling& tiling = tile.tiling();
  const Statistics statistics(op.statistics, tile);
  Pack sums[2];
  each_normalized<T>(op, tile, statistics, [&](int, const Pack& u, const Pack& g) {
    sums[0] += g;
    each_channel([&](int i) { sums[1][i] += g[i] * u[i]; });
  });
  if (!tile.sum_image(sums)) return;
  const Pack mean_g = sums[0] * (1.0F / tiling.pixels), mean_gu = sums[1] * (1.0F / tiling.pixels);
  if (tiling.finishes()) {
    store_norm_gradient<T>(op, tile.whole_image(), statistics, mean_g, mean_gu);
  } else if (tile.leads()) {
    tile.total(0, tile.channel()) = Stored<float>::from(mean_g);
    tile.total(1, tile.channel()) = Stored<float>::from(mean_gu);
  }
}

/// Two blocks a multiprocessor are enough. Left to itself, ptxas spills registers to fit a third.
template <class T>
__global__ void __launch_bounds__(kThreads, 2) norm_gradient_kernel(const NormGradient op, const Tiling tiling) {
  begin_kernel();
  start<T>(op, Tile(tiling));
}

template <class T>
__global__ void __launch_bounds__(kThreads) norm_gradient_apply_kernel(const NormGradient op, const Tiling tiling) {
  begin_kernel();
  const Tile tile(tiling);
  if (!tile.has_channel()) return;
  store_norm_gradient<T>(op, tile, Statistics(op.statistics, tile), tile.total(0, tile.channel()).widen(),
                         tile.total(1, tile.channel()).widen());
}

template <class T>
Routine routine(const NormGradient& op) {
  const Tiling tiling = tile_images(op.x);
  if (tiling.chunks() == 1) return tiled(tiling, norm_gradient_kernel<T>);
  return tiled(tiling, norm_gradient_kernel<T>, norm_gradient_apply_kernel<T>);
}

}  // namespace pmc::kernels::cuda
