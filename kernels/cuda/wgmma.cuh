#pragma once

#include <cstdint>

#include "pmc/kernels/cuda/ptx.cuh"

// Hopper's asynchronous matrix product, which only sm_90a has. A warpgroup of four warps multiplies a [64, 16] by a
// [16, N] straight from shared memory, while its threads go on. Warp w holds rows 16 w to 16 w + 15 of the sums, each 8
// columns of them in the lanes that multiply_add uses.

namespace pmc::kernels::cuda {

/// The descriptor of an operand that starts at `address` in shared memory, as lines of 128 bytes under the 128-byte
/// swizzle. Eight lines make 1,024 bytes. Lines that run across the depth (MN-major) lie in panels of 8,192.
__host__ __device__ constexpr std::uint64_t matrix_descriptor(unsigned address, bool across) {
  constexpr std::uint64_t kSwizzle128 = 1, kStride = 1024 / 16, kPanel = 8192 / 16;
  return kSwizzle128 << 62U | kStride << 32U | (across ? kPanel : 1) << 16U | (address & 0x3ffffU) / 16;
}

#ifdef __CUDACC__

/// Between a thread's writes to shared memory and the barrier after which wgmma reads them.
__device__ __forceinline__ void fence_for_wgmma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Before a batch of wgmma, and after it.
__device__ __forceinline__ void begin_wgmma() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ __forceinline__ void commit_wgmma() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/// Waits for all the warp's batches. Until then their sums may not be touched, nor their operands overwritten.
template <int kGroups>
__device__ __forceinline__ void await_wgmma(float (&sums)[kGroups][4]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (auto& four : sums) asm volatile("" : "+f"(four[0]), "+f"(four[1]), "+f"(four[2]), "+f"(four[3])::"memory");
}

// An instruction names each of its sums' registers.
#define PMC_SUMS_4(i) "+f"(sums[i][0]), "+f"(sums[i][1]), "+f"(sums[i][2]), "+f"(sums[i][3])
#define PMC_SUMS_16(i) PMC_SUMS_4(i), PMC_SUMS_4((i) + 1), PMC_SUMS_4((i) + 2), PMC_SUMS_4((i) + 3)
#define PMC_SUMS_32(i) PMC_SUMS_16(i), PMC_SUMS_16((i) + 4)
#define PMC_TEN(tens)                                                                                                 \
  ", %" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens "6, %" #tens "7, %" #tens \
  "8, %" #tens "9"
#define PMC_FIRST_30 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9" PMC_TEN(1) PMC_TEN(2)
#define PMC_FIRST_60 PMC_FIRST_30 PMC_TEN(3) PMC_TEN(4) PMC_TEN(5)
#define PMC_FIRST_120 PMC_FIRST_60 PMC_TEN(6) PMC_TEN(7) PMC_TEN(8) PMC_TEN(9) PMC_TEN(10) PMC_TEN(11)
#define PMC_WGMMA(columns, registers, operands, ...)                                                           \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32.bf16.bf16 {" registers "}, " operands ";" \
               : __VA_ARGS__                                                                                   \
               : "l"(left), "l"(right), "n"(int{kLeftAcross}), "n"(int{kRightAcross})                          \
               : "memory")

/// Starts to add the product of two described operands to sums of 8 kGroups columns.
template <bool kLeftAcross, bool kRightAcross, int kGroups>
__device__ __forceinline__ void start_wgmma(float (&sums)[kGroups][4], std::uint64_t left, std::uint64_t right) {
  if constexpr (kGroups == 8) {
    PMC_WGMMA(64, PMC_FIRST_30 ", %30, %31", "%32, %33, 1, 1, 1, %34, %35", PMC_SUMS_32(0));
  } else if constexpr (kGroups == 16) {
    PMC_WGMMA(128, PMC_FIRST_60 ", %60, %61, %62, %63", "%64, %65, 1, 1, 1, %66, %67", PMC_SUMS_32(0), PMC_SUMS_32(8));
  } else {
    static_assert(kGroups == 32);
    PMC_WGMMA(256, PMC_FIRST_120 ", %120, %121, %122, %123, %124, %125, %126, %127", "%128, %129, 1, 1, 1, %130, %131",
              PMC_SUMS_32(0), PMC_SUMS_32(8), PMC_SUMS_32(16), PMC_SUMS_32(24));
  }
}

#endif

}  // namespace pmc::kernels::cuda
