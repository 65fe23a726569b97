#pragma once

#include "pmc/kernels/cuda/attention.cuh"
#include "pmc/kernels/cuda/norm.cuh"
#include "pmc/kernels/cuda/pointwise.cuh"
#include "pmc/kernels/cuda/product_core.cuh"
#include "pmc/kernels/cuda/reduction.cuh"

// Forward convolutions and data gradients, with their epilogues and followers.

namespace pmc::kernels::cuda {

/// The pixels that are a tile's rows.
struct MapRows {
  int phase, chunk, first_image;
  int first;  ///< Within the first image's phase.
  int count;

  __device__ MapRows(const MapJob& job, int row_tile, int tile_rows) {
    const int phases = job.phases * job.phases;
    phase = row_tile % phases;
    chunk = row_tile / phases % job.tiles_per_image;
    first_image = row_tile / phases / job.tiles_per_image * job.images_per_tile;
    first = chunk * tile_rows;
    count = min(tile_rows, min(job.images_per_tile, job.result.n - first_image) * job.phase_area.value - first);
  }

  /// Counted in pixels of the phase.
  __device__ Position position(const MapJob& job, int row) const {
    const Quotient image = divide(first + row, job.phase_area), line = divide(image.rest, job.phase_width);
    return {first_image + image.whole, line.whole, line.rest};
  }
};

/// Where a pixel of a phase lies in the result.
__device__ __forceinline__ Position in_result(const MapJob& job, int phase, const Position& at) {
  if (job.phases == 1) return at;
  const Quotient corner = divide(phase, job.stride);
  return {at.image, at.row * job.phases + corner.whole, at.column * job.phases + corner.rest};
}

enum class Source : std::uint8_t { map, code, gradient };

/// Fills a step of one term: a line of the source's channels for each pixel, and the filter's lines as they lie in
/// memory, which for a data gradient is across the depth.
template <BlockShape kShape, Source kSource>
class MapOperands {
 public:
  __device__ MapOperands(const MapJob& job, const MapJob::Term& term, const MapRows& rows, int first_column)
      : job_(job), term_(term), rows_(rows), first_column_(first_column) {
    // For a data gradient: how far its phase's first tap reaches into dy, and which tap that is.
    const Quotient corner = divide(rows.phase, job.stride);
    const Quotient down = divide(corner.whole + term.pad_h, job.stride);
    const Quotient across = divide(corner.rest + term.pad_w, job.stride);
    first_tap_ = {0, down.rest, across.rest};
    unrolled<kLines>([&](int i) {
      const Position at = position(i);
      const Position moved{at.image, at.row + down.whole, at.column + across.whole};
      origins_[i] = origin(i, kTransposed ? moved : strided(at));
    });
  }

  __device__ __forceinline__ void operator()(int step, uint4* left, uint4* right) const {
    const int first = step * kStepDepth, depth = first + own_offset();
    const Quotient channel = divide(depth, term_.channels), tap = divide(channel.whole, term_.tap_columns);
    constexpr int kSign = kTransposed ? -1 : 1;
    const Reach way = reach(term_.source, {0, kSign * tap.whole, kSign * tap.rest}, channel.rest, depth < term_.depth);
    if constexpr (kSource == Source::code) {
      // These few steps work their origins out again, which leaves registers for the loads.
#pragma unroll 2
      for (int i = 0; i < kLines; ++i) {
        const Position at = strided(position(i));
        fill_from_code(left, i, term_.source, job_.mask, job_.terms[0].source, at.image, origin(i, at) + way,
                       channel.rest);
      }
    } else {
      unrolled<kLines>([&](int i) { fill_from_map(left, i, term_.source, origins_[i] + way); });
    }

    const View& filter = term_.filter;
    if constexpr (kTransposed) {
      unrolled<2>([&](int half) {
        const Quotient output = divide(first + own_line() + half * kLinesAtOnce, term_.channels);
        const Quotient nth = divide(output.whole, term_.tap_columns);
        const Position at{output.rest, first_tap_.row + nth.whole * stride_, first_tap_.column + nth.rest * stride_};
        const int input = first_column_ + own_offset();
        const Reach weights = reach(filter, at, input, true);
        unrolled<kColumns / kStepDepth>([&](int panel) {
          fill(right, 2 * panel + half, filter, weights.offset + panel * kStepDepth,
               weights.lies_in(filter) && input + panel * kStepDepth < filter.c);
        });
      });
    } else {
      const int output = first_column_ + own_line(), outputs = depth < term_.depth ? filter.n - output : 0;
      const int offset = (output * filter.area() + channel.whole) * filter.stride + channel.rest;
      unrolled<kColumns / kLinesAtOnce>([&](int i) {
        fill(right, i, filter, offset + i * kLinesAtOnce * filter.area() * filter.stride, i * kLinesAtOnce < outputs);
      });
    }
  }

 private:
  static constexpr bool kTransposed = kSource == Source::gradient;
  static constexpr int kLines = kShape.rows / kLinesAtOnce, kColumns = kShape.columns;

  __device__ Position position(int nth) const {
    return rows_.position(job_, min(own_line() + nth * kLinesAtOnce, rows_.count - 1));
  }
  __device__ Position strided(const Position& at) const {
    return {at.image, at.row * stride_ - term_.pad_h, at.column * stride_ - term_.pad_w};
  }
  __device__ Reach origin(int nth, const Position& at) const {
    return reach(term_.source, at, 0, own_line() + nth * kLinesAtOnce < rows_.count);
  }

  const MapJob& job_;
  MapJob::Term term_;
  const MapRows& rows_;
  int first_column_, stride_ = job_.stride.value;
  Position first_tap_;
  Reach origins_[kLines];  ///< Where the first tap of each of the thread's pixels lies in the source.
};

/// A follower's tile, whose pixels are counted phase by phase, as the convolution's blocks wrote them.
class FollowerTile : public Tile {
 public:
  __device__ FollowerTile(const MapJob& job, int chunk, int group, int image)
      : Tile(job.follower.tiling, chunk, group, image), job_(job) {}

  template <class Visit>
  __device__ __forceinline__ void each_pixel(const Visit& visit) const {
    const int first = image() * tiling().pixels;
    Tile::each_pixel([&](int pixel) {
      const Quotient phase = divide(pixel - first, job_.phase_area), line = divide(phase.rest, job_.phase_width);
      const Position at = in_result(job_, phase.whole, {image(), line.whole, line.rest});
      visit(first + at.row * job_.result.w + at.column);
    });
  }

 private:
  const MapJob& job_;
};

/// Together: does the follower's first launch for what this block has just stored.
__device__ __forceinline__ void follow(const MapJob& job, const MapRows& rows, int first_column, int columns) {
  using Kind = Follower::Kind;
  constexpr int kGroup = Tiling::kMaxLanes * kPack;
  const Follower& follower = job.follower;
  const int end_image = min(rows.first_image + job.images_per_tile, job.result.n);
  const int end_column = min(first_column + columns, follower.tiling.channels);
  __syncthreads();
  const auto start_each_tile = [&](const auto& op) {
#pragma unroll 1
    for (int image = rows.first_image; image < end_image; ++image) {
#pragma unroll 1
      for (int column = first_column; column < end_column; column += kGroup)
        start<FreshBf16>(op, FollowerTile(job, rows.phase * job.tiles_per_image + rows.chunk, column / kGroup, image));
    }
  };
  switch (follower.kind) {
    case Kind::pixel_sum:
      return start_each_tile(follower.pixel_sum);
    case Kind::norm:
      return start_each_tile(follower.norm);
    case Kind::norm_gradient:
      return start_each_tile(follower.norm_gradient);
    case Kind::attention:
      return start_each_tile(follower.attention);
    case Kind::attention_gradient:
      return start_each_tile(follower.attention_gradient);
    case Kind::none:
      return;
  }
}

/// A step's filters are many times the L2 cache, so each comes from memory. The blocks share out its lines and ask for
/// them all at once, before they wait for their predecessors, where the main loop would ask for a few steps' at a time.
__device__ __forceinline__ void prefetch_filter(const View& filter, int block, int blocks) {
  constexpr int kLine = 128 / sizeof(Bf16);
  const int end = (filter.n * filter.area() - 1) * filter.stride + filter.c;
  for (int first = (block * kThreads + threadIdx.x) * kLine; first < end; first += blocks * kThreads * kLine)
    prefetch(filter.at<Bf16>(0) + first);
}

template <Source kSource, BlockShape kShape>
__device__ __forceinline__ void add_term(Product<kShape>& product, const MapJob& job, int nth, const MapRows& rows) {
  const int begin = nth == 0 ? 0 : job.first_term_steps, end = nth == 0 ? job.first_term_steps : job.partition.steps;
  const MapOperands<kShape, kSource> operands(job, job.terms[nth], rows, product.first_column());
  product.template multiply<false, kSource == Source::gradient>(rows.count, job.result.c - product.first_column(),
                                                                begin, end, operands);
}

template <BlockShape kShape>
__device__ __forceinline__ void convolve(const MapJobs& jobs) {
  int index = 0, block = blockIdx.x;
  while (block >= jobs.maps[index].partition.blocks()) block -= jobs.maps[index++].partition.blocks();
  const MapJob& job = jobs.maps[index];
  if (job.prefetches) {
    prefetch_filter(job.terms[0].filter, block, job.partition.blocks());
    if (job.transposed && job.terms[1].source) prefetch_filter(job.terms[1].filter, block, job.partition.blocks());
  }
  Product<kShape> product(job.partition, block);
  const MapRows rows(job, product.row_tile(), kShape.rows);
  const int first_column = product.first_column(), columns = job.result.c - first_column;
  const int terms = job.terms[1].source ? 2 : 1;
  if (job.transposed) {
#pragma unroll 1
    for (int nth = 0; nth < terms; ++nth) add_term<Source::gradient>(product, job, nth, rows);
  } else {
    add_term<Source::map>(product, job, 0, rows);
    if (terms == 2) add_term<Source::code>(product, job, 1, rows);
  }
  struct Output {
    int pixel;  ///< Negative where the stride does not divide the map, and the row lies past its edge.
    PendingEpilogue<Bf16> epilogue;
  };
  const int channel = first_column + product.own_column();
  const Pack bias = channel < job.result.c ? load_optional<float>(job.epilogue.bias, 0, channel) : Pack();
  const auto prepare = [&](int row) {
    const Position at = in_result(job, rows.phase, rows.position(job, row));
    const int pixel = at.row < job.result.h && at.column < job.result.w
                          ? (at.image * job.result.h + at.row) * job.result.w + at.column
                          : -1;
    return Output{pixel, PendingEpilogue<Bf16>::at(job.epilogue, max(pixel, 0), channel)};
  };
  const bool delivered = product.deliver(rows.count, columns, prepare, [&](const Output& to, const Pack& sum) {
    if (to.pixel >= 0) store<Bf16>(job.result, to.pixel, channel, to.epilogue(job.epilogue, sum, bias));
  });
  if (delivered && job.follower.kind != Follower::Kind::none) follow(job, rows, first_column, kShape.columns);
}

}  // namespace pmc::kernels::cuda
