#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <array>
#include <cstdint>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "pmc/kernels/view.hpp"

/// A GPU on the host. It stands in for the CUDA runtime, cuDNN and cuBLAS at their C interfaces, so the whole back end
/// runs on it unchanged. Wherever CUDA leaves an order open it takes an awkward one, and memory starts as NaN.
/// Only one thread may use it.
namespace pmc::emulator {

/// The back end broke one of CUDA's rules. It is no pmc::Error, so that nothing in the back end catches it.
class Fault : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

inline void require(bool holds, const char* rule) {
  if (!holds) throw Fault(std::string("emulator: ") + rule);
}

/// One of cuDNN's. All compute with the reference loops.
struct Engine {
  std::vector<cudnnBackendNumericalNote_t> numerical_notes;
  std::vector<cudnnBackendBehaviorNote_t> behavior_notes;
  double microseconds = 10;
  std::int64_t workspace_bytes = 1000;
  cudnnBackendHeurMode_t heuristic = CUDNN_HEUR_MODE_A;  ///< The one that offers it.
  bool finalizes = true;
  bool runs = true;
};

/// What tests may change about the machine, and what they may read.
struct Machine {                        // NOLINT(bugprone-random-generator-seed): a failure should repeat.
  int driver_version = CUDART_VERSION;  ///< 0 for no driver.
  int cards = 1;
  cudaDeviceProp card{.name = "Emulated GPU", .major = 9, .minor = 0, .multiProcessorCount = 132, .l2CacheSize = 4096};
  bool has_kernels = true;  ///< Whether the build has code for the card.
  int built_for = 90;       ///< The architecture of that code,
  bool has_wgmma = true;    ///< and whether it is sm_90a.
  std::size_t memory_bytes = std::size_t{16} << 30U;
  std::vector<Engine> engines = std::vector<Engine>(1);
  float tensor_core_gain = 1;  ///< Anything else is a card on which our products go wrong.

  std::int64_t launches = 0;        ///< Kernels and library calls that have run.
  std::vector<std::string> ranges;  ///< NVTX's open ones.
  std::int64_t early_launches = 0;
  std::int64_t tensor_core_products = 0;
  std::int64_t bank_conflicts = 0;  ///< Extra passes through shared memory, for ldmatrix and cp.async.
  double microseconds = 0;          ///< The clock that events read. Each launch moves it by a set amount.
  std::mt19937 random;              ///< For the order of threads, blocks and a graph's nodes.
};

Machine& machine();

// The rest is what the emulator's parts need of each other.

/// Adds work to the stream's graph during a capture. Otherwise it runs as late as it may: when the host waits for it.
void enqueue(cudaStream_t stream, std::function<void()> work);
/// The same, for work that counts as a launch.
void enqueue_launch(cudaStream_t stream, double microseconds, std::function<void()> work);
bool is_capturing();

/// Queues a kernel: `thread` is called for each thread of each block.
void launch(const cudaLaunchConfig_t& config, const void* kernel, std::function<void()> thread);
void allow_shared_bytes(const void* kernel, int bytes);
/// __syncthreads, on that line of a kernel.
void wait_for_block(int line);

/// An instruction that a warp runs together: once all 32 lanes are here, `instruction` gets each one's `operands`.
using Lanes = std::array<void*, 32>;
void meet_warp(void* operands, void (*instruction)(const Lanes&));
void load_matrices(unsigned* pairs, const void* row, bool transposed);
void multiply_add(float* sums, const unsigned* a, unsigned b_low, unsigned b_high);

/// cp.async. The place holds NaN from now until the thread waits for the copy: both extremes of a card's timing.
void start_copy(void* to, const void* from, bool present);
void commit_copies();
void await_copies(int pending_groups);

/// A thread of a kernel that was launched early must call this before it reads global memory, and before it ends.
void await_predecessors();
void note_global_access();

/// An offset into the block's shared memory.
unsigned shared_address(const void* pointer);

/// A thread's part in a wgmma.
struct Wgmma {
  struct Operand {
    std::uint64_t descriptor;
    bool across;  ///< MN-major.
  };
  float* sums;
  int columns;
  Operand left, right;
};

/// The sums hold NaN from the start of a wgmma until the thread waits for it, and only then are its operands read.
void start_wgmma(const Wgmma& operation);
void begin_wgmma();
void commit_wgmma();
void await_wgmma();
void fence_for_wgmma();
/// Where wgmma finds an operand's element in shared memory. `index` is its row on the left, and its column on the
/// right.
unsigned wgmma_address(const Wgmma::Operand& operand, int index, int depth);
/// Adds the calling warp's rows of the product to each of its lanes' sums.
void multiply_from_shared(const Wgmma& operation, const std::byte* shared, const std::array<float*, 32>& sums);

/// Copies 16 aligned bytes where the sanitizers see it.
void copy_checked(void* to, const void* from);
/// Shared memory's 32 banks, in groups of 16 bytes.
inline unsigned bank_group_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address) / 16 % 8; }

/// Whether the bytes lie within one allocation.
bool on_card(const void* address, std::size_t bytes);

/// Queues a library call that writes `result` and spoils its workspace.
void call_library(cudaStream_t stream, double microseconds, const std::vector<View>& factors, const View& result,
                  void* workspace, std::size_t workspace_bytes, std::function<void()> compute);

}  // namespace pmc::emulator
