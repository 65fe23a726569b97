#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

/// The CUDA back end. Everything here acts on the calling thread's current card.
namespace pmc::kernels::cuda {

/// Throws Error unless `status` is success. `action` completes "CUDA cannot ...".
void check(cudaError_t status, std::string_view action);

/// A library's handle. The last copy destroys it.
template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// A stream that never waits for the default one. The card starts an urgent stream's blocks before those of others.
Shared<cudaStream_t> make_stream(bool urgent = false);
Shared<cudaEvent_t> make_event(unsigned flags = cudaEventDisableTiming);

/// Device memory, aligned to 256 bytes.
std::shared_ptr<std::byte> allocate(std::size_t bytes);
/// The same, and zero for every stream by the time this returns.
std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes);

constexpr std::size_t align_to_256(std::size_t bytes) { return (bytes + 255) / 256 * 256; }

/// Programmatic dependent launch. While one of these allows it, the kernels that this thread launches may start before
/// their predecessors end, and wait for them on the card, which hides the cost of a launch. The kernels must have been
/// built for compute capability 9.0 or later.
class EarlyLaunches {
 public:
  explicit EarlyLaunches(bool allow);
  EarlyLaunches(const EarlyLaunches&) = delete;
  EarlyLaunches& operator=(const EarlyLaunches&) = delete;
  ~EarlyLaunches();

  static bool allowed();

 private:
  bool outer_;
};

/// One Call that queues these in turn.
std::function<void(void*)> in_sequence(std::vector<std::function<void(void*)>> calls);

/// What `enqueue` puts on `stream`, and on streams that it forks from there and joins again, as a graph. Nothing runs.
Shared<cudaGraphExec_t> capture(cudaStream_t stream, const std::function<void()>& enqueue);

}  // namespace pmc::kernels::cuda
