#pragma once

#include "pmc/kernels/cuda/product_core.cuh"
#include "pmc/kernels/cuda/reduction.cuh"

// Weight gradients. With an update, a gradient goes from the tensor cores to Adam in float32, and is never stored.

namespace pmc::kernels::cuda {

/// What one of a FilterJob's columns stands for. Past the last, the tap is beyond the filter's.
struct FilterColumn {
  bool injected;
  int tap, channel;  ///< The channel is x's, or the code's.

  __device__ FilterColumn(const ConvWeightGradient& op, int column) {
    const int own_columns = op.filter_shape().area() * op.x.c;
    injected = op.injection && column >= own_columns;
    const unsigned index = injected ? column - own_columns : column, channels = injected ? op.injection.code.c : op.x.c;
    tap = static_cast<int>(index / channels);
    channel = static_cast<int>(index % channels);
  }
};

/// Fills a step of 64 pixels. The lines of both operands are channels of one pixel, and so run across the depth.
template <int kRows, int kColumns, bool kAnyInjected>
class FilterOperands {
 public:
  __device__ FilterOperands(const FilterJob& job, int first_row, int first_column)
      : job_(job), output_(first_row + own_offset()) {
    const View& filter = job.op.filter_shape();
    const ConvGeometry& geometry = job.op.geometry;
    unrolled<kColumns / kStepDepth>([&](int panel) {
      const FilterColumn own(job.op, first_column + panel * kStepDepth + own_offset());
      const Position tap{0, own.tap / filter.w - geometry.pad_h, own.tap % filter.w - geometry.pad_w};
      taps_[panel] = {reach(x_, tap, own.channel, own.tap < filter.area()), own.injected ? own.channel : -1};
    });
  }

  __device__ __forceinline__ void operator()(int step, uint4* left, uint4* right) const {
    unrolled<2>([&](int half) {
      const int pixel = step * kStepDepth + half * kLinesAtOnce + own_line();
      const Quotient column = divide(pixel, map_width_), row = divide(column.whole, map_height_);
      const bool present = row.whole < dy_.n;
      unrolled<kRows / kStepDepth>([&](int panel) {
        const int output = output_ + panel * kStepDepth;
        fill(left, 2 * panel + half, dy_, pixel * dy_.stride + output, present && output < dy_.c);
      });
      const Reach origin = reach(x_, {row.whole, row.rest * stride_, column.rest * stride_}, 0, present);
      unrolled<kColumns / kStepDepth>([&](int panel) {
        const Tap& tap = taps_[panel];
        if (kAnyInjected && tap.code_channel >= 0) {
          const auto& [code, mask] = job_.op.injection;
          fill_from_code(right, 2 * panel + half, code, mask, x_, row.whole, origin + tap.way, tap.code_channel);
        } else {
          fill_from_map(right, 2 * panel + half, x_, origin + tap.way);
        }
      });
    });
  }

 private:
  struct Tap {
    Reach way;
    int code_channel;  ///< Negative for one of x's.
  };

  const FilterJob& job_;
  View x_ = job_.op.x, dy_ = job_.op.dy;
  Divisor map_width_ = job_.map_width, map_height_ = job_.map_height;
  int output_, stride_ = job_.op.geometry.stride;
  Tap taps_[kColumns / kStepDepth];
};

template <BlockShape kShape>
__device__ __forceinline__ void form_gradients(const GradientJobs& jobs) {
  int index = 0, block = blockIdx.x;
  if (block >= jobs.filter_blocks) {
    begin_kernel();
    block -= jobs.filter_blocks;
    while (block >= jobs.biases[index].blocks()) block -= jobs.biases[index++].blocks();
    const BiasJob& job = jobs.biases[index];
    return sum_bias_gradient<Bf16>(job.op,
                                   Tile(job.tiling, block % job.tiling.chunks(), block / job.tiling.chunks(), 0));
  }
  while (block >= jobs.filters[index].partition.blocks()) block -= jobs.filters[index++].partition.blocks();
  const FilterJob& job = jobs.filters[index];
  const View& filter = job.op.filter_shape();
  Product<kShape> product(job.partition, block);
  const int first_row = product.row_tile() * kShape.rows, first_column = product.first_column();
  const int width = filter.area() * filter.c, rows = filter.n - first_row, columns = width - first_column;
  if (FilterColumn(job.op, first_column + kShape.columns - 1).injected) {
    product.template multiply<true, true>(
        rows, columns, 0, job.partition.steps,
        FilterOperands<kShape.rows, kShape.columns, true>(job, first_row, first_column));
  } else {
    product.template multiply<true, true>(
        rows, columns, 0, job.partition.steps,
        FilterOperands<kShape.rows, kShape.columns, false>(job, first_row, first_column));
  }
  const FilterColumn own(job.op, first_column + product.own_column());
  const int in_row = own.tap * filter.c + (own.injected ? job.op.x.c : 0) + own.channel;
  const auto prepare = [&](int row) {
    const int first = (first_row + row) * width + in_row;
    return job.op.update ? PendingUpdate::at(job.op.update, first) : PendingUpdate{first};
  };
  product.deliver(rows, columns, prepare, [&](const PendingUpdate& to, const Pack& gradient) {
    if (job.op.update) {
      to.spend(job.op.update, gradient);
    } else {
      stored_at(job.op.dfilter.at<Bf16>(0) + to.first) = Stored<Bf16>::from(gradient);
    }
  });
}

}  // namespace pmc::kernels::cuda
