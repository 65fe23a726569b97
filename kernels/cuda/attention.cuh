#pragma once

#include "pmc/kernels/cuda/tile.cuh"

// Channel attention and its gradient, two launches each. The first sums over pixels. In the second, every block works
// out the narrow layer for itself (a few thousand products: cheaper than a launch), then the wide layer for its own
// channels, and scales its tile. What passes between the steps stays in float32. Memory bounds both launches.
// start() is the first launch's work on one tile, which a convolution's block can do instead.

namespace pmc::kernels::cuda {

/// Together: the pack at `output` of matrix * vector, or of matrix^T * vector. The tile's rows share out the vector.
template <class T, bool kTransposed>
__device__ __forceinline__ Pack product(const Tile& tile, const View& matrix, float* vector, int output) {
  const int outputs = kTransposed ? matrix.c : matrix.n, inputs = kTransposed ? matrix.n : matrix.c;
  Pack sum;
  for (int input = tile.row() * kPack; input < inputs && output < outputs; input += tile.rows() * kPack) {
    const Pack x = stored_at(vector + input).widen();
    each_channel([&](int j) {
      if (kTransposed) {
        sum += load<T>(matrix, input + j, output) * x[j];
      } else {
        const Pack weights = load<T>(matrix, output + j, input);
        each_channel([&](int i) { sum[j] += weights[i] * x[i]; });
      }
    });
  }
  return tile.sum_rows(sum);
}

/// Together: takes the first launch's totals through both layers, and returns the thread's pack of the second's output.
/// The narrow layer's pack at `unit` is finish(sum, unit), and goes to `narrow` too.
template <class T, bool kTransposed, class Finish>
__device__ __forceinline__ Pack through_layers(const Tile& tile, const Tiling& tiling, const View& first,
                                               const View& second, const View& narrow, const Finish& finish) {
  auto* totals = reinterpret_cast<float*>(&tile.total(0, 0));
  float* units = Tile::own_shared();
  for (int start = 0; start < narrow.c; start += tiling.lanes * kPack) {
    const int unit = start + tile.lane() * kPack;
    const Pack sum = product<T, kTransposed>(tile, first, totals, unit);
    if (tile.row() == 0 && unit < narrow.c) {
      const Pack value = finish(sum, unit);
      stored_at(units + unit) = Stored<float>::from(value);
      if (blockIdx.x == 0 && blockIdx.y == 0) store<T>(narrow, tile.image(), unit, value);
    }
  }
  __syncthreads();
  return product<T, kTransposed>(tile, second, units, tile.channel());
}

template <class T, class AnyTile>
__device__ __forceinline__ void start(const Attention& op, const AnyTile& tile) {
  Pack sum[1];
  tile.each_pixel([&](int pixel) { sum[0] += load<T>(op.x, pixel, tile.channel()); });
  if (!tile.sum_image(sum) || !tile.leads()) return;
  const Pack pooled = sum[0] * (1.0F / tile.tiling().pixels);
  tile.total(0, tile.channel()) = Stored<float>::from(pooled);
  store<T>(op.pooled, tile.image(), tile.channel(), pooled);
}

template <class T>
__global__ void __launch_bounds__(kThreads, 4) attention_pool_kernel(const Attention op, const Tiling tiling) {
  begin_kernel();
  start<T>(op, Tile(tiling));
}

template <class T>
__global__ void __launch_bounds__(kThreads) attention_apply_kernel(const Attention op, const Tiling tiling) {
  begin_kernel();
  const Tile tile(tiling);
  const Pack excited =
      through_layers<T, false>(tile, tiling, op.squeeze, op.excite, op.hidden, [&](const Pack& sum, int unit) {
        const Pack bias = load<float>(op.squeeze_bias, 0, unit);
        return make_pack([&](int i) { return op.activation(sum[i] + bias[i]); });
      });
  if (!tile.has_channel()) return;
  const Pack bias = load<float>(op.excite_bias, 0, tile.channel());
  const Pack gate = make_pack([&](int i) { return sigmoid(excited[i] + bias[i]); });
  if (tile.chunk() == 0 && tile.leads()) store<T>(op.gate, tile.image(), tile.channel(), gate);
  tile.each_pixel([&](int pixel) {
    const Pack x = load<T>(op.x, pixel, tile.channel()), addend = load_optional<T>(op.addend, pixel, tile.channel());
    store<T>(op.y, pixel, tile.channel(), make_pack([&](int i) { return x[i] * gate[i] + addend[i]; }));
  });
}

template <class T>
Routine routine(const Attention& op) {
  return tiled(tile_images(op.x), attention_pool_kernel<T>, attention_apply_kernel<T>, op.hidden.c);
}

template <class T, class AnyTile>
__device__ __forceinline__ void start(const AttentionGradient& op, const AnyTile& tile) {
  Pack sum[1];
  tile.each_pixel([&](int pixel) {
    const Pack dy = load<T>(op.dy, pixel, tile.channel()), x = load<T>(op.x, pixel, tile.channel());
    each_channel([&](int i) { sum[0][i] += dy[i] * x[i]; });
  });
  if (!tile.sum_image(sum) || !tile.leads()) return;
  const Pack gate = load<T>(op.gate, tile.image(), tile.channel());
  const Pack dexcited = make_pack([&](int i) { return sum[0][i] * gate[i] * (1 - gate[i]); });
  tile.total(0, tile.channel()) = Stored<float>::from(dexcited);
  store<T>(op.dexcited, tile.image(), tile.channel(), dexcited);
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    attention_gradient_sum_kernel(const AttentionGradient op, const Tiling tiling) {
  begin_kernel();
  start<T>(op, Tile(tiling));
}

template <class T>
__global__ void __launch_bounds__(kThreads)
    attention_gradient_apply_kernel(const AttentionGradient op, const Tiling tiling) {
  begin_kernel();
  const Tile tile(tiling);
  const Pack dpooled =
      through_layers<T, true>(tile, tiling, op.excite, op.squeeze, op.dsqueezed, [&](const Pack& sum, int unit) {
        const Pack hidden = load<T>(op.hidden, tile.image(), unit);
        return make_pack([&](int i) { return sum[i] * op.activation.derivative(hidden[i]); });
      });
  if (!tile.has_channel()) return;
  const Pack gate = load<T>(op.gate, tile.image(), tile.channel()), share = dpooled * (1.0F / tiling.pixels);
  tile.each_pixel([&](int pixel) {
    const Pack dy = load<T>(op.dy, pixel, tile.channel());
    store<T>(op.dx, pixel, tile.channel(), make_pack([&](int i) { return dy[i] * gate[i] + share[i]; }));
  });
}

template <class T>
Routine routine(const AttentionGradient& op) {
  return tiled(tile_images(op.x), attention_gradient_sum_kernel<T>, attention_gradient_apply_kernel<T>, op.hidden.c);
}

}  // namespace pmc::kernels::cuda
