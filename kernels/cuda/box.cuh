#pragma once

#include "pmc/kernels/cuda/tile.cuh"

// The kernels of ops/box.hpp that search. They take a block for each result, and are bound by its chain of loads.

namespace pmc::kernels::cuda {

/// Together: all threads' findings, joined by Finding::with. Only thread 0 gets the whole.
template <class Finding>
__device__ __forceinline__ Finding join_block(Finding own) {
  auto* findings = reinterpret_cast<Finding*>(shared_memory);
  for (unsigned half = kThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) findings[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < half) own = own.with(findings[threadIdx.x + half]);
  }
  return own;
}

/// One launch of blocks that call join_block.
template <class Finding, class Op>
Routine searching(void (*kernel)(Op), int blocks) {
  return {.name = Op::kName, .bind = [=](const Kernel& bound, std::byte*) -> Call {
            return [=, op = std::get<Op>(bound)](void* stream) {
              launch(kernel, dim3(blocks), kThreads * sizeof(Finding), stream, op);
            };
          }};
}

/// A pack of a map of one channel.
__device__ __forceinline__ Pack lone(float value) { return {{value}}; }

template <class T>
__global__ void __launch_bounds__(kThreads) bounding_box_kernel(const BoundingBox op) {
  begin_kernel();
  const int image = blockIdx.x;
  BoundingBox::Extent found = op.nothing();
  for (int place = threadIdx.x; place < op.mask.area(); place += kThreads) {
    if (load<T>(op.mask, op.mask.pixel(image, 0, 0) + place, 0)[0] > 0) {
      found = found.with(BoundingBox::Extent::of(place / op.mask.w, place % op.mask.w));
    }
  }
  found = join_block(found);
  if (threadIdx.x == 0) op.store(image, found);
}

template <class T>
Routine routine(const BoundingBox& op) {
  return searching<BoundingBox::Extent>(bounding_box_kernel<T>, op.mask.n);
}

struct FirstMaximum {
  float value;
  int place;

  __device__ FirstMaximum with(const FirstMaximum& other) const {
    return other.value > value || (other.value == value && other.place < place) ? other : *this;
  }
};

template <class T>
__global__ void __launch_bounds__(kThreads) pyramid_pool_kernel(const PyramidPool op) {
  begin_kernel();
  const int pixel = blockIdx.x, image = pixel / PyramidPool::kBins;
  const Rectangle bin = op.bin(image, pixel % PyramidPool::kBins);
  const auto candidate = [&](int index) {
    const int place = op.place(bin, index);
    return FirstMaximum{load<T>(op.x, op.x.pixel(image, 0, 0) + place, 0)[0], place};
  };
  FirstMaximum best = candidate(0);
  for (int index = threadIdx.x; index < bin.height * bin.width; index += kThreads) best = best.with(candidate(index));
  best = join_block(best);
  if (threadIdx.x != 0) return;
  store<T>(op.y, pixel, 0, lone(best.value));
  store<float>(op.winners, pixel, 0, lone(static_cast<float>(best.place)));
}

template <class T>
Routine routine(const PyramidPool& op) {
  return searching<FirstMaximum>(pyramid_pool_kernel<T>, packs_of(op.y));
}

}  // namespace pmc::kernels::cuda
