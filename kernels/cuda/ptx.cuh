#pragma once

#include <cuda_runtime.h>

// All inline PTX. Under the host's compiler, the emulator has these functions.

#ifdef __CUDACC__
namespace pmc::kernels::cuda {

/// Counts up to `last` and wraps to zero, and returns the count before. Whoever takes a later ticket sees what this
/// block wrote before its last barrier.
__device__ __forceinline__ unsigned take_ticket(unsigned* tickets, unsigned last) {
  unsigned ticket = 0;
  asm volatile("atom.acq_rel.gpu.global.inc.u32 %0, [%1], %2;" : "=r"(ticket) : "l"(tickets), "r"(last) : "memory");
  return ticket;
}

/// Starts to bring the line at `address` into the L2 cache. It orders nothing, so the data may yet change.
__device__ __forceinline__ void prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

// Programmatic dependent launch, from compute capability 9.0. See EarlyLaunches.

/// Waits until the kernels before this one have ended, and their writes show.
__device__ __forceinline__ void await_predecessors() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Once every block has said so, the next kernel's blocks may start, as far as their await_predecessors().
__device__ __forceinline__ void admit_successors() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// The rest takes compute capability 8.0.

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// Starts to copy 16 bytes to shared memory. Unless `present`, it ignores `from` and writes zeros.
__device__ __forceinline__ void start_copy(uint4* to, const void* from, bool present) {
  asm volatile(
      "{ .reg .pred absent; setp.eq.u32 absent, %2, 0; cp.async.cg.shared.global [%0], [%1], 16, absent; }" ::"r"(
          shared_address(to)),
      "l"(from), "r"(present ? 1 : 0)
      : "memory");
}

/// Closes the thread's group of copies, which may be empty.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all of the thread's groups but the latest kPending.
template <int kPending>
__device__ __forceinline__ void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

/// A warp loads four 8x8 matrices. Lane i names row i % 8 of matrix i / 8, and receives from each matrix the pair of
/// values at row i / 4 and column i % 4 * 2, or from its transpose.
template <bool kTransposed>
__device__ __forceinline__ void load_matrices(unsigned (&pairs)[4], const uint4* row) {
  if constexpr (kTransposed) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(shared_address(row))
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
                 : "r"(shared_address(row))
                 : "memory");
  }
}

/// A warp adds the product of a [16, 16] and b [16, 8], both bf16, to its sums. Lane i holds the sums of rows i / 4 and
/// i / 4 + 8, at columns i % 4 * 2 and the next.
__device__ __forceinline__ void multiply_add(float (&sums)[4], const unsigned (&a)[4], unsigned b_low,
                                             unsigned b_high) {
  asm volatile(
      "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_low), "r"(b_high));
}

}  // namespace pmc::kernels::cuda
#endif
