#pragma once

#include "pmc/kernels/cuda/pack.cuh"
#include "pmc/kernels/cuda/ptx.cuh"
#include "pmc/kernels/cuda/runtime.hpp"
#include "pmc/kernels/cuda/tiling.hpp"
#include "pmc/kernels/kernel.hpp"

namespace pmc::kernels::cuda {

/// Fits an int: fused_routine refuses larger operands.
__host__ __device__ inline int packs_of(const View& view) { return static_cast<int>(view.elements() / kPack); }

/// Every thread's first act, since its kernel may have been launched early. Convolutions place the two calls
/// themselves.
__device__ __forceinline__ void begin_kernel() {
  await_predecessors();
  admit_successors();
}

template <class... Arguments>
void launch(void (*kernel)(Arguments...), dim3 grid, std::size_t shared_bytes, void* stream,
            const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = grid;
  config.blockDim = dim3(kThreads);
  config.dynamicSmemBytes = shared_bytes;
  config.stream = static_cast<cudaStream_t>(stream);
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  config.attrs = &early;
  config.numAttrs = EarlyLaunches::allowed() ? 1 : 0;
  check(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

/// A pack's place in a tensor.
struct Place {
  int pixel, channel;
};

/// Of the pack with this index, in a tensor of so many channels.
__device__ __forceinline__ Place place_of(unsigned index, int channels) {
  const unsigned packs = channels / kPack;
  return {static_cast<int>(index / packs), static_cast<int>(index % packs * kPack)};
}

/// In an elementwise kernel, the calling thread's pack. Past the end, its pixel is beyond the tensor's last.
__device__ __forceinline__ Place own_place(int channels) {
  return place_of(blockIdx.x * kThreads + threadIdx.x, channels);
}

struct Position {
  int image, row, column;
};

__device__ __forceinline__ Position position_in(const View& view, int pixel) {
  const int line = pixel / view.w;
  return {line / view.h, line % view.h, pixel % view.w};
}

/// One launch with a thread a pack. Such kernels are bound by memory, or on small maps by one round trip to it.
template <class Op>
Routine elementwise(void (*kernel)(Op), int packs) {
  return {.name = Op::kName, .bind = [=](const Kernel& bound, std::byte*) -> Call {
            return [=, op = std::get<Op>(bound)](void* stream) {
              launch(kernel, dim3(divide_up(packs, kThreads)), 0, stream, op);
            };
          }};
}

}  // namespace pmc::kernels::cuda
