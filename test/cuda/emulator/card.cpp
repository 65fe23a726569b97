// The runtime's calls for the card and its memory.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <new>
#include <span>

#include "pmc/test/cuda/emulator/emulator.hpp"

namespace pmc::emulator {
namespace {

constexpr std::align_val_t kAlignment{256};

/// Emulated times mean nothing, and trying every kernel several times over takes minutes. The tuner's tests undo this.
[[maybe_unused]] const int kUntuned = setenv("PMC_CUDA_OFF", "timing,checking", 0);

/// Sizes by address.
std::map<const std::byte*, std::size_t>& allocations() {
  static std::map<const std::byte*, std::size_t> instance;
  return instance;
}

std::size_t free_bytes() {
  std::size_t free = machine().memory_bytes;
  for (const auto& [address, bytes] : allocations()) free -= bytes;
  return free;
}

std::span<std::byte> pixel_of(const View& view, std::int64_t pixel) {
  const std::size_t size = size_of(view.dtype);
  return {view.at<std::byte>(pixel * static_cast<std::int64_t>(size)), view.c * size};
}

bool is_zero(const View& view) {
  for (std::int64_t pixel = 0; pixel < view.pixels(); ++pixel) {
    const std::span<std::byte> bytes = pixel_of(view, pixel);
    if (bytes[0] != std::byte{} || std::memcmp(bytes.data(), &bytes[1], bytes.size() - 1) != 0) return false;
  }
  return true;
}

void check_operand(const View& view) {
  const std::size_t size = size_of(view.dtype);
  require(on_card(view.data, ((view.pixels() - 1) * view.stride + view.c) * size), "an operand must lie on the card");
  require(reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0 && view.stride * size % 16 == 0,
          "an operand must be aligned to 16 bytes");
}

}  // namespace

Machine& machine() {
  static Machine instance;
  return instance;
}

bool on_card(const void* address, std::size_t bytes) {
  const auto* first = static_cast<const std::byte*>(address);
  auto holder = allocations().upper_bound(first);
  if (holder == allocations().begin()) return false;
  --holder;
  return first + bytes <= holder->first + holder->second;
}

void call_library(cudaStream_t stream, double microseconds, const std::vector<View>& factors, const View& result,
                  void* workspace, std::size_t workspace_bytes, std::function<void()> compute) {
  enqueue_launch(stream, microseconds, [=, compute = std::move(compute)] {
    std::ranges::for_each(factors, check_operand);
    check_operand(result);
    if (workspace_bytes > 0) {
      require(on_card(workspace, workspace_bytes), "a workspace must lie on the card");
      require(reinterpret_cast<std::uintptr_t>(workspace) % 256 == 0, "a workspace must be aligned to 256 bytes");
      std::memset(workspace, 0xff, workspace_bytes);
    }
    // The tuner multiplies zeros many times over.
    if (!std::ranges::all_of(factors, is_zero)) return compute();
    for (std::int64_t pixel = 0; pixel < result.pixels(); ++pixel)
      std::ranges::fill(pixel_of(result, pixel), std::byte{});
  });
}

}  // namespace pmc::emulator

using namespace pmc::emulator;

/// This check gives each fibre a second stack, and makes the emulator five times as slow.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() { return "detect_stack_use_after_return=0"; }

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine().driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine().driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  if (machine().cards == 0) return cudaErrorNoDevice;
  *count = machine().cards;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  *properties = machine().card;
  return cudaSetDevice(device);
}

cudaError_t cudaSetDevice(int device) {
  require(device >= 0 && device < machine().cards, "there is no such card");
  return cudaSuccess;
}

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t /*error*/) { return "emulated error"; }

cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = free_bytes();
  *total = machine().memory_bytes;
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  require(!is_capturing(), "nothing may be allocated inside a graph");
  if (bytes > free_bytes()) return cudaErrorMemoryAllocation;
  *address = std::memset(operator new(bytes, kAlignment), 0xff, bytes);
  allocations()[static_cast<std::byte*>(*address)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* address) {
  cudaDeviceSynchronize();
  require(allocations().erase(static_cast<std::byte*>(address)) == 1, "only what was allocated can be freed");
  operator delete(address, kAlignment);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned /*flags*/) {
  *address = operator new(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* address) {
  operator delete(address);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, std::size_t bytes, cudaStream_t stream) {
  require(on_card(to, bytes), "only the card's memory can be set");
  enqueue(stream, [=] { std::memset(to, value, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  require(on_card(to, bytes) == (kind != cudaMemcpyDeviceToHost) &&
              on_card(from, bytes) == (kind != cudaMemcpyHostToDevice),
          "a copy must go the way that its kind says");
  enqueue(stream, [=] { std::memcpy(to, from, bytes); });
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t width, std::size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  require(width <= to_pitch && width <= from_pitch, "a row may not be wider than its pitch");
  for (std::size_t row = 0; row < height; ++row) {
    cudaMemcpyAsync(static_cast<std::byte*>(to) + row * to_pitch,
                    static_cast<const std::byte*>(from) + row * from_pitch, width, kind, stream);
  }
  return cudaSuccess;
}
