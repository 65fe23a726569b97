#pragma once

#include "pmc/kernels/cuda/launch.cuh"

// The kernels of ops/resample.hpp, a thread for each pack of the result, so that odd edges need no second pass.

namespace pmc::kernels::cuda {

/// The window's size is a constant, and a place in the padding reads a pixel of the window again instead of branching,
/// so that all the loads can start at once.
template <class T, int kSize>
__global__ void __launch_bounds__(kThreads) pool_kernel(const Pool op) {
  begin_kernel();
  const Place at = own_place(op.y.c);
  if (at.pixel >= op.y.pixels()) return;
  const Position small = position_in(op.y, at.pixel);
  const Window::Span rows = op.window.under(small.row, op.x.h), columns = op.window.under(small.column, op.x.w);
  Pack y;
#pragma unroll
  for (int tap = 0; tap < kSize * kSize; ++tap) {
    const int row = rows.first + tap / kSize, column = columns.first + tap % kSize;
    const bool inside = row < rows.end && column < columns.end;
    const Pack x =
        load<T>(op.x, op.x.pixel(small.image, inside ? row : rows.first, inside ? column : columns.first), at.channel);
    y = make_pack([&](int i) {
      return tap == 0 ? x[i] : op.kind == Pool::Kind::maximum ? fmaxf(y[i], x[i]) : inside ? y[i] + x[i] : y[i];
    });
  }
  const float scale = op.kind == Pool::Kind::mean ? op.window.share<float>(small.row, small.column, op.x) : 1.0F;
  store<T>(op.y, at.pixel, at.channel, y * scale);
}

template <class T>
Routine routine(const Pool& op) {
  return elementwise(op.window.size == 2 ? pool_kernel<T, 2> : pool_kernel<T, Window::kLargest>, packs_of(op.y));
}

template <class T>
__global__ void __launch_bounds__(kThreads) upsample_kernel(const Upsample op) {
  begin_kernel();
  const Place at = own_place(op.y.c);
  if (at.pixel >= op.y.pixels()) return;
  const Position large = position_in(op.y, at.pixel);
  const Window::Span rows = op.window.over(large.row, op.x.h), columns = op.window.over(large.column, op.x.w);
  Pack y;
  for (int row = rows.first; row < rows.end; ++row) {
    for (int column = columns.first; column < columns.end; ++column) {
      const float share = op.divides ? op.window.share<float>(row, column, op.y) : 1.0F;
      y += load<T>(op.x, op.x.pixel(large.image, row, column), at.channel) * share;
    }
  }
  store<T>(op.y, at.pixel, at.channel, y);
}

template <class T>
Routine routine(const Upsample& op) {
  return elementwise(upsample_kernel<T>, packs_of(op.y));
}

template <class T>
__global__ void __launch_bounds__(kThreads) max_pool_gradient_kernel(const MaxPoolGradient op) {
  begin_kernel();
  const Place at = own_place(op.dx.c);
  if (at.pixel >= op.dx.pixels()) return;
  const Position large = position_in(op.dx, at.pixel), small{large.image, large.row / 2, large.column / 2};
  Pack dx;
  if (small.row < op.dy.h && small.column < op.dy.w) {
    const std::int64_t corner = op.x.pixel(small.image, 2 * small.row, 2 * small.column);
    const Pack a = load<T>(op.x, corner, at.channel), b = load<T>(op.x, corner + 1, at.channel);
    const Pack c = load<T>(op.x, corner + op.x.w, at.channel), d = load<T>(op.x, corner + op.x.w + 1, at.channel);
    const Pack dy = load<T>(op.dy, op.dy.pixel(small.image, small.row, small.column), at.channel);
    const int own = large.row % 2 * 2 + large.column % 2;
    dx = make_pack([&](int i) {
      const float top = fmaxf(fmaxf(a[i], b[i]), fmaxf(c[i], d[i]));
      const int first = a[i] == top ? 0 : b[i] == top ? 1 : c[i] == top ? 2 : 3;
      return first == own ? dy[i] : 0.0F;
    });
  }
  store<T>(op.dx, at.pixel, at.channel, dx);
}

template <class T>
Routine routine(const MaxPoolGradient& op) {
  return elementwise(max_pool_gradient_kernel<T>, packs_of(op.dx));
}

}  // namespace pmc::kernels::cuda
