#pragma once

// What nvcc adds to C++, as far as the kernels use it.

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "cuda_runtime_api.h"
#include "pmc/test/cuda/emulator/emulator.hpp"

#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
// Kernels use dynamic shared memory only, which the executor can fill with NaN and fence.
#define __shared__
#define __align__(bytes) __attribute__((aligned(bytes)))

struct alignas(8) float2 {
  float x, y;
};
struct alignas(16) float4 {
  float x, y, z, w;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline dim3 threadIdx, blockIdx, gridDim;

using std::max, std::min;

inline void __syncthreads(int line = __builtin_LINE()) { pmc::emulator::wait_for_block(line); }

template <class T>
T __ldg(const T* address) {
  pmc::emulator::note_global_access();
  return *address;
}
template <class T>
T __ldcg(const T* address) {
  return __ldg(address);
}
inline unsigned __umulhi(unsigned a, unsigned b) { return std::uint64_t{a} * b >> 32U; }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
  pmc::emulator::launch(*config, reinterpret_cast<const void*>(kernel), [=] { kernel(arguments...); });
  return cudaSuccess;
}

enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute, int bytes) {
  pmc::emulator::allow_shared_bytes(reinterpret_cast<const void*>(kernel), bytes);
  return cudaSuccess;
}

// What ptx.cuh and wgmma.cuh have for nvcc.
namespace pmc::kernels::cuda {

using emulator::await_predecessors, emulator::begin_wgmma, emulator::commit_copies, emulator::commit_wgmma,
    emulator::fence_for_wgmma, emulator::multiply_add, emulator::shared_address, emulator::start_copy;

/// Blocks run one at a time, so a wrong order of memory does not show here.
inline unsigned take_ticket(unsigned* tickets, unsigned last) {
  emulator::note_global_access();
  return std::exchange(*tickets, *tickets >= last ? 0 : *tickets + 1);
}

inline void admit_successors() {}

/// The sanitizers check the address.
inline void prefetch(const void* address) { static_cast<void>(*static_cast<const volatile char*>(address)); }

template <bool kLeftAcross, bool kRightAcross, int kGroups>
void start_wgmma(float (&sums)[kGroups][4], std::uint64_t left, std::uint64_t right) {
  emulator::start_wgmma({&sums[0][0], 8 * kGroups, {left, kLeftAcross}, {right, kRightAcross}});
}

template <int kGroups>
void await_wgmma(float (& /*sums*/)[kGroups][4]) {
  emulator::await_wgmma();
}

template <int kPending>
void await_copies() {
  emulator::await_copies(kPending);
}

template <bool kTransposed>
void load_matrices(unsigned (&pairs)[4], const uint4* row) {
  emulator::load_matrices(pairs, row, kTransposed);
}

}  // namespace pmc::kernels::cuda

struct cudaFuncAttributes {
  int ptxVersion, maxThreadsPerBlock;
};

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel*) {
  const pmc::emulator::Machine& machine = pmc::emulator::machine();
  *attributes = {machine.built_for, machine.has_wgmma ? 256 : 32};  // What the back end's probe would give.
  return machine.has_kernels ? cudaSuccess : cudaErrorNoKernelImageForDevice;
}
