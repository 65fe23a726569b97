#pragma once

#include "pmc/kernels/cuda/launch.cuh"

// Sums over pixels, for each image and channel, in an order that follows from the shape alone.
//
// A block takes a tile: a group of channels, `lanes` packs wide, over a chunk of one image's pixels. Its threads form
// rows of `lanes`. Where an image has several chunks, each block publishes its sums and takes a ticket, and the block
// with the last ticket adds them up by chunk number, so it does not matter which block that is.

namespace pmc::kernels::cuda {

/// The start of a tiled kernel's shared memory. A kernel's own floats follow it.
struct alignas(16) TileMemory {
  float terms[kPack][kThreads];
  float folded[kPack][32];
  float sums[kPack][Tiling::kMaxLanes];
  bool last;
};

/// wgmma's swizzle repeats every 1,024 bytes.
extern __shared__ __align__(1024) float4 shared_memory[];

/// Together, once the block has stored its share: true in the last of `blocks` blocks to come here. The tickets are
/// then back at zero, ready for the next launch.
__device__ __forceinline__ bool takes_last_ticket(unsigned* tickets, unsigned blocks, bool& shared_answer) {
  __syncthreads();
  if (threadIdx.x == 0) shared_answer = take_ticket(tickets, blocks - 1) == blocks - 1;
  __syncthreads();
  return shared_answer;
}

/// One thread's part in its block's tile. Every thread of the block must reach the members that say "together".
class Tile {
 public:
  __device__ Tile(const Tiling& tiling, int chunk, int group, int image)
      : tiling_(tiling),
        chunk_pixels_(tiling.chunk_pixels),
        chunk_(chunk),
        group_(group),
        image_(image),
        lane_(threadIdx.x % tiling.lanes),
        row_(threadIdx.x / tiling.lanes) {}
  /// In a launch that has a block for each tile.
  __device__ explicit Tile(const Tiling& tiling) : Tile(tiling, blockIdx.x, blockIdx.y, blockIdx.z) {}

  /// The same channels, over all of the image's pixels.
  __device__ Tile whole_image() const {
    Tile whole = *this;
    whole.chunk_ = 0;
    whole.chunk_pixels_ = tiling_.pixels;
    return whole;
  }

  __device__ const Tiling& tiling() const { return tiling_; }
  __device__ int image() const { return image_; }
  __device__ int chunk() const { return chunk_; }
  __device__ int lane() const { return lane_; }
  __device__ int row() const { return row_; }
  __device__ int rows() const { return kThreads / tiling_.lanes; }
  __device__ int channel() const { return (group_ * tiling_.lanes + lane_) * kPack; }
  /// False where the last group overhangs the channels.
  __device__ bool has_channel() const { return channel() < tiling_.channels; }
  /// True in one thread for each pack of the group.
  __device__ bool leads() const { return row_ == 0 && has_channel(); }
  __device__ int pixels_in(int chunk_index) const {
    return min(chunk_pixels_, tiling_.pixels - chunk_index * chunk_pixels_);
  }
  __device__ Stored<float>& total(int slot, int first_channel) const {
    return stored_at(tiling_.totals + (image() * Tiling::kSlots + slot) * tiling_.channels + first_channel);
  }
  static __device__ float* own_shared() { return reinterpret_cast<float*>(&memory() + 1); }

  /// Calls visit(pixel) for the thread's pixels, which are counted through the whole batch.
  template <class Visit>
  __device__ __forceinline__ void each_pixel(const Visit& visit) const {
    const int first = image() * tiling_.pixels + chunk() * chunk_pixels_ + row_;
    const int count = has_channel() ? divide_up(pixels_in(chunk()) - row_, rows()) : 0;
#pragma unroll 4
    for (int i = 0; i < count; ++i) visit(first + i * rows());
  }

  /// Together: the sum of `term` over the rows, for the caller's lane. Warp i folds channel i of every pack.
  __device__ __forceinline__ Pack sum_rows(const Pack& term) const {
    static_assert(kThreads == 32 * kPack);
    TileMemory& shared = memory();
    const int warp = threadIdx.x / 32, column = threadIdx.x % 32;
    each_channel([&](int i) { shared.terms[i][threadIdx.x] = term[i]; });
    __syncthreads();
    float folded = 0;
#pragma unroll
    for (int first = 0; first < kThreads; first += 32) folded += shared.terms[warp][first + column];
    shared.folded[warp][column] = folded;
    __syncthreads();
    if (column < tiling_.lanes) {
      float sum = 0;
      for (int other = column; other < 32; other += tiling_.lanes) sum += shared.folded[warp][other];
      shared.sums[warp][column] = sum;
    }
    __syncthreads();
    return make_pack([&](int i) { return shared.sums[i][lane_]; });
  }

  /// Together: publishes the block's values. True in the block that is last to, which may then read every chunk's.
  template <int kCount>
  __device__ __forceinline__ bool publish(const Pack (&values)[kCount]) const {
    static_assert(kCount <= Tiling::kSlots);
    if (row_ == 0) {
#pragma unroll
      for (int slot = 0; slot < kCount; ++slot) partial(slot, chunk()) = Stored<float>::from(values[slot]);
    }
    return takes_last_ticket(tiling_.tickets + group_index(), tiling_.chunks(), memory().last);
  }

  __device__ Pack published(int slot, int chunk_index) const { return partial(slot, chunk_index).fresh().widen(); }

  /// Together: the sum of term(chunk) over all chunks.
  template <class Term>
  __device__ __forceinline__ Pack sum_chunks(const Term& term) const {
    Pack sum;
#pragma unroll 2
    for (int index = row_; index < tiling_.chunks(); index += rows()) sum += term(index);
    return sum_rows(sum);
  }

  /// Together: turns each thread's sums into the whole image's, in the one block where it returns true.
  template <int kCount>
  __device__ __forceinline__ bool sum_image(Pack (&sums)[kCount]) const {
#pragma unroll
    for (int slot = 0; slot < kCount; ++slot) sums[slot] = sum_rows(sums[slot]);
    if (tiling_.chunks() == 1) return true;
    if (!publish(sums)) return false;
#pragma unroll
    for (int slot = 0; slot < kCount; ++slot)
      sums[slot] = sum_chunks([&](int index) { return published(slot, index); });
    return true;
  }

 private:
  static __device__ TileMemory& memory() { return *reinterpret_cast<TileMemory*>(shared_memory); }
  __device__ int group_index() const { return image_ * tiling_.groups() + group_; }
  __device__ Stored<float>& partial(int slot, int chunk_index) const {
    const int index = (group_index() * Tiling::kSlots + slot) * tiling_.chunks() + chunk_index;
    return stored_at(tiling_.partials + (index * tiling_.lanes + lane_) * kPack);
  }

  const Tiling& tiling_;
  int chunk_pixels_, chunk_, group_, image_, lane_, row_;
};

inline dim3 grid_of(const Tiling& tiling) { return dim3(tiling.chunks(), tiling.groups(), tiling.images); }
inline std::size_t shared_bytes_with(int own_floats) { return sizeof(TileMemory) + own_floats * sizeof(float); }

/// Launches `first`, then `second` if there is one: a block a tile, each with `own_floats` of shared memory for itself.
template <class Op>
Routine tiled(const Tiling& tiling, void (*first)(Op, Tiling), decltype(first) second = nullptr, int own_floats = 0) {
  const dim3 grid = grid_of(tiling);
  const std::size_t shared = shared_bytes_with(own_floats), partial_bytes = tiling.partial_floats() * sizeof(float);
  const std::size_t total_bytes = second != nullptr ? tiling.total_floats() * sizeof(float) : 0;
  const auto bind = [=](const Kernel& bound, std::byte* workspace) -> Call {
    // Tickets must start at zero, so they cannot live in the workspace.
    const std::shared_ptr<std::byte> tickets = allocate_zeroed(tiling.ticket_count() * sizeof(unsigned));
    Tiling placed = tiling;
    placed.totals = reinterpret_cast<float*>(workspace);
    placed.partials = reinterpret_cast<float*>(workspace + total_bytes);
    placed.tickets = reinterpret_cast<unsigned*>(tickets.get());
    return [first, second, grid, shared, placed, tickets, op = std::get<Op>(bound)](void* stream) {
      launch(first, grid, shared, stream, op, placed);
      if (second != nullptr) launch(second, grid, shared, stream, op, placed);
    };
  };
  return {.name = Op::kName,
          .workspace_bytes = total_bytes + partial_bytes,
          .launches = second != nullptr ? 2 : 1,
          .bind = bind};
}

}  // namespace pmc::kernels::cuda
