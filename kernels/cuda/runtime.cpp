#include "pmc/kernels/cuda/runtime.hpp"

#include <utility>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::kernels::cuda {
namespace {

thread_local bool launches_early = false;

}  // namespace

EarlyLaunches::EarlyLaunches(bool allow) : outer_(std::exchange(launches_early, allow)) {}
EarlyLaunches::~EarlyLaunches() { launches_early = outer_; }
bool EarlyLaunches::allowed() { return launches_early; }

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Left set, it would fail the next library call that looks.
  throw Error(formatted("CUDA cannot {}: {}", action, cudaGetErrorString(status)));
}

Shared<cudaStream_t> make_stream(bool urgent) {
  cudaStream_t stream = nullptr;
  // Lower numbers go first, and 0 is the default.
  check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, urgent ? -1 : 0), "create a stream");
  return {stream, cudaStreamDestroy};
}

Shared<cudaEvent_t> make_event(unsigned flags) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, flags), "create an event");
  return {event, cudaEventDestroy};
}

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  void* address = nullptr;
  const cudaError_t status = cudaMalloc(&address, bytes);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw Error(
        formatted("out of GPU memory: cannot allocate {} MiB. Lower the batch or the widths, or stop other programs "
                  "that use the card",
                  bytes >> 20U));
  }
  check(status, "allocate memory");
  // cudaFree waits for the card, so memory may be dropped while work on it is queued.
  return {static_cast<std::byte*>(address), cudaFree};
}

std::shared_ptr<std::byte> allocate_zeroed(std::size_t bytes) {
  if (bytes == 0) return {};
  std::shared_ptr<std::byte> memory = allocate(bytes);
  check(cudaMemsetAsync(memory.get(), 0, bytes, nullptr), "clear memory");
  check(cudaStreamSynchronize(nullptr), "clear memory");
  return memory;
}

std::function<void(void*)> in_sequence(std::vector<std::function<void(void*)>> calls) {
  return [calls = std::move(calls)](void* stream) {
    for (const auto& call : calls) call(stream);
  };
}

Shared<cudaGraphExec_t> capture(cudaStream_t stream, const std::function<void()>& enqueue) {
  // The relaxed mode lets a library load a kernel on first use, and other threads go on with their own cards.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "start a graph");
  cudaGraph_t graph = nullptr;
  try {
    enqueue();
  } catch (...) {
    if (cudaStreamEndCapture(stream, &graph) == cudaSuccess) cudaGraphDestroy(graph);
    cudaGetLastError();
    throw;
  }
  check(cudaStreamEndCapture(stream, &graph), "finish a graph");
  const Shared<cudaGraph_t> owner(graph, cudaGraphDestroy);
  cudaGraphExec_t executable = nullptr;
  // A kernel keeps the priority of the stream that it was captured on.
  check(cudaGraphInstantiateWithFlags(&executable, graph, cudaGraphInstantiateFlagUseNodePriority),
        "instantiate a graph");
  return {executable, cudaGraphExecDestroy};
}

}  // namespace pmc::kernels::cuda
