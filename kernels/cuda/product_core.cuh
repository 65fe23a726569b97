#pragma once

#include "pmc/kernels/cuda/product.hpp"
#include "pmc/kernels/cuda/tile.cuh"
#include "pmc/kernels/cuda/wgmma.cuh"

// The tensor-core product that every direction of a convolution shares.
//
// An operand's step lies in shared memory as lines of 64 values. A line runs either along the depth, one for each row
// or column of the tile, or across it, in panels of 64 lines. Pack p of line l lies at p ^ (l % 8), so that both a
// line's 8 packs and the same pack of 8 lines cover all banks. Thread t fills pack t % 8 of lines t / 8, t / 8 + 32 and
// so on. That is also the 128-byte swizzle that wgmma reads, K-major and MN-major.
//
// A step's addresses can easily take more instructions than its products. So the loaders keep in registers whatever
// does not change from step to step, count elements in 32 bits, and do not branch between copies.

namespace pmc::kernels::cuda {

inline constexpr int kLinePacks = kStepDepth / kPack, kLinesAtOnce = kThreads / kLinePacks;

struct Quotient {
  int whole, rest;
};

__device__ __forceinline__ Quotient divide(int number, const Divisor& divisor) {
  const int whole = static_cast<int>((__umulhi(number, divisor.factor) + number) >> divisor.shift);
  return {whole, number - whole * divisor.value};
}

template <int kCount, class Visit>
__device__ __forceinline__ void unrolled(const Visit& visit) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) visit(i);
}

__device__ __forceinline__ int own_line() { return threadIdx.x / kLinePacks; }
/// Where the thread's pack starts in its lines.
__device__ __forceinline__ int own_offset() { return threadIdx.x % kLinePacks * kPack; }

/// The thread's pack in the `nth` of its lines.
__device__ __forceinline__ uint4* own_pack(uint4* lines, int nth) {
  return lines + (threadIdx.x ^ (threadIdx.x / kLinePacks % kLinePacks)) + nth * kThreads;
}

/// Starts to fill that pack, from `offset` elements into `view` or else with zeros.
__device__ __forceinline__ void fill(uint4* lines, int nth, const View& view, int offset, bool present) {
  start_copy(own_pack(lines, nth), static_cast<const Bf16*>(view.data) + offset, present);
}

/// A pixel of one image, which may lie in the padding around a map, and its offset in elements. Or else the way from
/// one such pixel to another.
struct Reach {
  /// As a row, it puts the pixel outside any map.
  static constexpr int kNowhere = -(1 << 29);
  int row, column, offset;

  __device__ Reach operator+(const Reach& way) const {
    return {row + way.row, column + way.column, offset + way.offset};
  }
  __device__ bool lies_in(const View& map) const {
    return static_cast<unsigned>(row) < static_cast<unsigned>(map.h) &&
           static_cast<unsigned>(column) < static_cast<unsigned>(map.w);
  }
};

__device__ __forceinline__ Reach reach(const View& map, const Position& at, int channel, bool present) {
  return {present ? at.row : Reach::kNowhere, at.column,
          ((at.image * map.h + at.row) * map.w + at.column) * map.stride + channel};
}

__device__ __forceinline__ void fill_from_map(uint4* lines, int nth, const View& map, const Reach& at) {
  fill(lines, nth, map, at.offset, at.lies_in(map));
}

/// The same, with the code that is injected into the map. The thread waits for these loads, which is why injected
/// channels have steps or tiles of their own. They are unconditional, so that those of several lines overlap.
__device__ __forceinline__ void fill_from_code(uint4* lines, int nth, const View& code, const View& mask,
                                               const View& map, int image, const Reach& at, int channel) {
  const bool present = at.lies_in(map);
  const Position read = present ? Position{image, at.row, at.column} : Position{};
  const float inside = load<Bf16>(mask, mask_pixel(mask, map.h, read.image, read.row, read.column), 0)[0];
  *own_pack(lines, nth) = Stored<Bf16>::from(load<Bf16>(code, read.image, channel) * (present ? inside : 0)).pairs;
}

/// A warp loads 16 rows or columns from `first` on, by 16 of depth, into the registers that multiply_add takes: one
/// `a` on the left, and on the right two `b` of 8 columns each.
template <bool kAcross, bool kLeft>
__device__ __forceinline__ void load_fragment(unsigned (&pairs)[4], const uint4* lines, unsigned first,
                                              unsigned depth) {
  const unsigned row = threadIdx.x % 8, odd = threadIdx.x / 8 % 2, late = threadIdx.x / 16 % 2;
  // Which 8 of the 16 this lane names, along the lines and along each line.
  const unsigned line_half = kAcross == kLeft ? late : odd, pack_half = kAcross == kLeft ? odd : late;
  const unsigned line = kAcross ? first / kStepDepth * kStepDepth + depth : first;
  const unsigned pack = (kAcross ? first % kStepDepth : depth) / kPack;
  load_matrices<kAcross>(pairs,
                         lines + ((line_half * 8 + row) * kLinePacks + (pack_half ^ row ^ pack)) + line * kLinePacks);
}

/// One block's share of a tile of the result. Every thread of the block must reach each member.
template <BlockShape kShape>
class Product {
 public:
  static constexpr int kRows = kShape.rows, kColumns = kShape.columns;

  __device__ Product(const Partition& partition, int block)
      : partition_(partition), tile_(block / partition.splits), split_(block % partition.splits) {}

  __device__ int row_tile() const { return tile_ / partition_.column_tiles; }
  __device__ int first_column() const { return tile_ % partition_.column_tiles * kColumns; }

  /// Adds the block's share of steps `begin` to `end`. fill_step(step - begin, left, right) starts the copies of both
  /// operands' lines, which run across the depth where the flags say so. Only the tile's first `rows` and `columns`
  /// matter.
  template <bool kLeftAcross, bool kRightAcross, class FillStep>
  __device__ __forceinline__ void multiply(int rows, int columns, int begin, int end, const FillStep& fill_step) {
    const int first = max(partition_.steps * split_ / partition_.splits, begin) - begin;
    const int last = min(partition_.steps * (split_ + 1) / partition_.splits, end) - begin;
    if (first >= last) return;
    const auto fill_stage = [&](int step, int index) {
      if (step < last) fill_step(step, stage(index), stage(index) + kRows * kLinePacks);
      commit_copies();
    };
    await_predecessors();
#pragma unroll 1
    for (int ahead = 0; ahead < kStages - 1; ++ahead) fill_stage(first + ahead, ahead);
    const bool has_work = warp_row() < rows && warp_column() < columns;
    int oldest = 0, vacant = kStages - 1;
#pragma unroll 1
    for (int step = first; step < last; ++step) {
      await_copies<kStages - 2>();
      if constexpr (kShape.wgmma) fence_for_wgmma(), await_wgmma(sums_[0]);
      __syncthreads();  // This step has arrived, and every warp is done with the one before.
      if constexpr (kShape.wgmma) start_step<kLeftAcross, kRightAcross>(sums_, stage(oldest));
      fill_stage(step + kStages - 1, vacant);
      if constexpr (!kShape.wgmma) {
        if (has_work) add_step<kLeftAcross, kRightAcross>(sums_, stage(oldest));
      }
      vacant = oldest;
      oldest = oldest + 1 == kStages ? 0 : oldest + 1;
    }
    if constexpr (kShape.wgmma) await_wgmma(sums_[0]);
    __syncthreads();
  }

  /// The column of all the thread's packs of the result, within the tile.
  static __device__ int own_column() { return threadIdx.x % kRowPacks * kPack; }

  /// Calls finish(prepare(row), pack) for the thread's packs among the tile's first `rows` and `columns`, in the one
  /// block where it returns true. Several packs are prepared at a time, so that their loads overlap. A split tile's
  /// shares are added by their number, so it does not matter which block that is.
  template <class Prepare, class Finish>
  __device__ __forceinline__ bool deliver(int rows, int columns, const Prepare& prepare, const Finish& finish) const {
    admit_successors();
    spread(sums_);
    __syncthreads();
    const int splits = partition_.splits;
    const int count = own_column() < columns ? divide_up(min(rows, int{kRows}) - own_row(0), kRowsAtOnce) : 0;
    if (splits > 1) {
#pragma unroll 2
      for (int nth = 0; nth < count; ++nth) {
        const Stored<float> own = own_sums(nth);
        share(split_, nth)[0] = own.low, share(split_, nth)[kThreads] = own.high;
      }
      if (!takes_last_ticket(partition_.tickets + tile_, splits, *reinterpret_cast<bool*>(shared_memory))) return false;
    }
#pragma unroll 1
    for (int first = 0; first < count; first += kAtOnce) {
      // Past its last pack a thread repeats that one's loads, so that none is behind a branch.
      const auto nth = [&](int i) { return min(first + i, count - 1); };
      decltype(prepare(0)) prepared[kAtOnce];
      Pack sums[kAtOnce];
      unrolled<kAtOnce>([&](int i) { prepared[i] = prepare(own_row(nth(i))); });
      if (splits == 1) {
        unrolled<kAtOnce>([&](int i) { sums[i] = own_sums(nth(i)).widen(); });
      } else {
#pragma unroll(4 / kAtOnce)
        for (int split = 0; split < splits; ++split) {
          unrolled<kAtOnce>([&](int i) {
            const float4* other = share(split, nth(i));
            sums[i] += Stored<float>{__ldcg(other), __ldcg(other + kThreads)}.widen();
          });
        }
      }
      unrolled<kAtOnce>([&](int i) {
        if (first + i < count) finish(prepared[i], sums[i]);
      });
    }
    return true;
  }

 private:
  static constexpr int kStages = kShape.stages, kWarpsAcross = kThreads / 32 / kShape.warp_rows;
  static constexpr int kWarpRows = kRows / kShape.warp_rows, kWarpColumns = kColumns / kWarpsAcross;
  static constexpr int kRowPacks = kColumns / kPack, kRowsAtOnce = kThreads / kRowPacks;
  /// Packs of a thread whose loads are in flight together: as many as its registers hold.
  static constexpr int kAtOnce = std::min(4 / kShape.resident, kRows / kRowsAtOnce);
  /// The 8 more move each row of sums on by 8 banks.
  static constexpr int kSpreadStride = kColumns + 8;
  static_assert(kRows * kSpreadStride * int{sizeof(float)} <= kShape.shared_bytes());
  static_assert(!kShape.wgmma || (kWarpRows == 16 && kWarpColumns % kStepDepth == 0));
  using Sums = float[kWarpRows / 16][kWarpColumns / 8][4];

  // Neighbouring warps lie below each other, as those of a warpgroup must.
  static __device__ int warp_row() { return threadIdx.x / 32 % kShape.warp_rows * kWarpRows; }
  static __device__ int warp_column() { return threadIdx.x / 32 / kShape.warp_rows * kWarpColumns; }
  static __device__ int own_row(int nth) { return static_cast<int>(threadIdx.x / kRowPacks) + nth * kRowsAtOnce; }
  static __device__ uint4* stage(int index) {
    return reinterpret_cast<uint4*>(shared_memory) + index * (kRows + kColumns) * kLinePacks;
  }
  static __device__ float* spread_at(int row, int column) {
    return reinterpret_cast<float*>(shared_memory) + row * kSpreadStride + column;
  }
  static __device__ const Stored<float>& own_sums(int nth) { return stored_at(spread_at(own_row(nth), own_column())); }
  /// The first half of the thread's nth pack in a block's share. The second is kThreads on, so warps move whole lines.
  __device__ float4* share(int split, int nth) const {
    const std::int64_t block = tile_ * partition_.splits + split;
    return reinterpret_cast<float4*>(partition_.partials + block * kRows * kColumns) + 2 * nth * kThreads + threadIdx.x;
  }

  /// Starts the warpgroup's products of a step, which run while its threads fill a later one.
  template <bool kLeftAcross, bool kRightAcross>
  static __device__ __forceinline__ void start_step(Sums& sums, const uint4* lines) {
    // 64 rows or columns are 64 lines, whichever way those run.
    const std::uint64_t left =
        matrix_descriptor(shared_address(lines + warp_row() / 64 * 64 * kLinePacks), kLeftAcross);
    const std::uint64_t right =
        matrix_descriptor(shared_address(lines + (kRows + warp_column()) * kLinePacks), kRightAcross);
    // A descriptor counts packs, and 16 of depth are two packs or 16 lines.
    const auto advance = [](bool across) { return across ? 16 * kLinePacks : 2; };
    begin_wgmma();
    unrolled<kStepDepth / 16>([&](int slice) {
      start_wgmma<kLeftAcross, kRightAcross>(sums[0], left + slice * advance(kLeftAcross),
                                             right + slice * advance(kRightAcross));
    });
    commit_wgmma();
  }

  template <bool kLeftAcross, bool kRightAcross>
  static __device__ __forceinline__ void add_step(Sums& sums, const uint4* lines) {
    unrolled<kStepDepth / 16>([&](int slice) {
      unsigned right[kWarpColumns / 16][4];
      unrolled<kWarpColumns / 16>([&](int j) {
        load_fragment<kRightAcross, false>(right[j], lines + kRows * kLinePacks, warp_column() + j * 16, slice * 16);
      });
      unrolled<kWarpRows / 16>([&](int i) {
        unsigned left[4];
        load_fragment<kLeftAcross, true>(left, lines, warp_row() + i * 16, slice * 16);
        unrolled<kWarpColumns / 8>(
            [&](int j) { multiply_add(sums[i][j], left, right[j / 2][j % 2 * 2], right[j / 2][j % 2 * 2 + 1]); });
      });
    });
  }

  /// Lays the sums out by rows in shared memory, from where a thread can take whole packs.
  static __device__ __forceinline__ void spread(const Sums& sums) {
    const int lane = threadIdx.x % 32;
    unrolled<kWarpRows / 8>([&](int i) {
      unrolled<kWarpColumns / 8>([&](int j) {
        const float (&four)[4] = sums[i / 2][j];
        float* pair = spread_at(warp_row() + i * 8 + lane / 4, warp_column() + j * 8 + lane % 4 * 2);
        *reinterpret_cast<float2*>(pair) = {four[i % 2 * 2], four[i % 2 * 2 + 1]};
      });
    });
  }

  const Partition& partition_;
  int tile_, split_;
  Sums sums_ = {};
};

}  // namespace pmc::kernels::cuda
