#include "pmc/engine/backends/host_device.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {

Buffer HostDevice::allocate(std::size_t bytes) {
  if (bytes == 0) return {};
  // Fresh pages are zero and cost nothing until touched. Huge ones spare the TLB as a step streams through the weights.
  void* address = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw Error(formatted("out of memory: cannot allocate {} MiB", bytes >> 20U));
  madvise(address, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(address), [bytes](std::byte* mapped) { munmap(mapped, bytes); }};
}

void HostDevice::upload(std::byte* to, std::span<const std::byte> from) { std::ranges::copy(from, to); }

void HostDevice::download(std::span<std::byte> to, const std::byte* from) { std::copy_n(from, to.size(), to.data()); }

std::size_t HostDevice::peak_bytes() const {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<std::size_t>(usage.ru_maxrss) * 1024;
}

std::function<void()> HostDevice::record(std::vector<Task> tasks) {
  return [tasks = std::move(tasks)] {
    for (const Task& task : tasks) task.call(nullptr);
  };
}

}  // namespace pmc
