#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "pmc/kernels/cuda/tiling.hpp"
#include "pmc/kernels/kernel.hpp"

// Our own bf16 convolutions are matrix products whose operands are gathered on the fly. These are their launches'
// arguments. A launch holds several jobs, each with a range of its blocks.
//
//                      rows             columns           depth
//     forward          pixels of y      output channels   taps x input channels
//     data gradient    pixels of dx     input channels    taps x output channels
//     weight gradient  output channels  taps x inputs     pixels of dy

namespace pmc::kernels::cuda {

/// The depth that a block takes at a time: 128 bytes of each row.
inline constexpr int kStepDepth = 64;

/// A block's part of the result.
struct BlockShape {
  int rows, columns;
  int warp_rows;       ///< Its 8 warps form so many rows.
  int stages;          ///< Steps that are in shared memory or on their way there.
  int resident;        ///< Blocks that share a multiprocessor's registers.
  bool wgmma = false;  ///< Otherwise mma.sync.

  /// Every card that has bf16 allows 99 KiB, and one that has wgmma 227.
  PMC_HOST_DEVICE constexpr int shared_bytes() const { return stages * (rows + columns) * kStepDepth * 2; }
};

inline constexpr std::array<BlockShape, 7> kMapShapes{{{32, 64, 2, 4, 2},
                                                       {128, 64, 4, 3, 2},
                                                       {128, 128, 2, 3, 1},
                                                       {64, 128, 4, 4, 2, true},
                                                       {128, 64, 8, 4, 2, true},
                                                       {128, 128, 8, 3, 2, true},
                                                       {128, 256, 8, 4, 1, true}}};
inline constexpr std::array<BlockShape, 5> kFilterShapes{{{64, 64, 2, 4, 2},
                                                          {128, 128, 2, 3, 1},
                                                          {64, 128, 4, 3, 2, true},
                                                          {128, 128, 8, 3, 2, true},
                                                          {128, 256, 8, 4, 1, true}}};

/// Divides numbers below 2^31 with a multiplication and a shift.
struct Divisor {
  int value = 1;
  unsigned factor = 1, shift = 0;

  static Divisor of(int value) {
    const unsigned shift = std::bit_width(static_cast<unsigned>(value - 1));
    const std::uint64_t excess = (std::uint64_t{1} << shift) - value;
    return {value, static_cast<unsigned>((excess << 32U) / value + 1), shift};
  }
};

/// A job's blocks: `splits` for each tile of the result, which share out its steps.
struct Partition {
  int row_tiles = 0, column_tiles = 0;
  int steps = 0, splits = 1;
  float* partials = nullptr;    ///< [tiles, splits, rows * columns]
  unsigned* tickets = nullptr;  ///< [tiles], zero between launches.

  PMC_HOST_DEVICE int tiles() const { return row_tiles * column_tiles; }
  PMC_HOST_DEVICE int blocks() const { return tiles() * splits; }
};

/// A follower (see Merged), whose tiles are the convolution's.
struct Follower {
  enum class Kind : std::uint8_t { none, pixel_sum, norm, norm_gradient, attention, attention_gradient };

  Follower() : norm() {}

  Kind kind = Kind::none;
  union {
    PixelSum pixel_sum;
    Norm norm;
    NormGradient norm_gradient;
    Attention attention;
    AttentionGradient attention_gradient;
  };
  Tiling tiling;
};

/// A Conv or a ConvDataGradient.
///
/// With a stride, a data gradient's pixels fall into stride x stride phases, each of which meets only its own taps. A
/// tile holds pixels of one phase: a chunk of one image, or several whole images.
///
/// A Conv's second term is its Injection: the source is the code, and each term has its slice of the filter's inputs.
struct MapJob {
  struct Term {
    View source, filter;
    int pad_h = 0, pad_w = 0;
    Divisor channels, tap_columns;  ///< The source's, and a phase's.
    int depth = 0;
  };

  Term terms[2];
  View mask;
  int first_term_steps = 0;
  bool transposed = false;
  bool prefetches = false;
  Divisor stride;
  View result;
  Epilogue epilogue;
  int phases = 1;                   ///< Along each side.
  Divisor phase_area, phase_width;  ///< In pixels of one image.
  int images_per_tile = 1, tiles_per_image = 1;
  Partition partition;
  Follower follower;
};

/// Its columns are x's channels, tap by tap, and then the injected ones likewise.
struct FilterJob {
  ConvWeightGradient op;
  Divisor map_width, map_height;  ///< dy's.
  Partition partition;
};

struct BiasJob {
  BiasGradient op;
  Tiling tiling;

  PMC_HOST_DEVICE int blocks() const { return tiling.chunks() * tiling.groups(); }
};

struct MapJobs {
  MapJob maps[Merged::kMaxConvolutions];
};

struct GradientJobs {
  FilterJob filters[Merged::kMaxGradients];
  BiasJob biases[Merged::kMaxGradients];
  int filter_blocks = 0;
};

static_assert(sizeof(MapJobs) <= 4096 && sizeof(GradientJobs) <= 4096, "a kernel's arguments hold 4 KiB");

/// `shape` counts in kMapShapes or kFilterShapes.
Call bind_product(const MapJobs& jobs, int shape, int blocks);
Call bind_product(const GradientJobs& jobs, int shape, int blocks);

/// The second launch of a follower that did not finish with the convolution.
Call bind_second_launch(const Follower& follower);

}  // namespace pmc::kernels::cuda
