#include "pmc/test/library/allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::int64_t> allocations = 0, allocated_bytes = 0;

void* counted(std::size_t bytes, std::size_t alignment) noexcept {
  ++allocations;
  allocated_bytes += static_cast<std::int64_t>(bytes);
  void* address = nullptr;
  return posix_memalign(&address, std::max(alignment, alignof(std::max_align_t)), bytes) == 0 ? address : nullptr;
}

void* or_throw(void* address) { return address != nullptr ? address : throw std::bad_alloc(); }

}  // namespace

// The forms for arrays call these.
void* operator new(std::size_t bytes) { return or_throw(counted(bytes, 1)); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return counted(bytes, 1); }
void* operator new(std::size_t bytes, std::align_val_t to) {
  return or_throw(counted(bytes, static_cast<std::size_t>(to)));
}
void operator delete(void* address) noexcept { std::free(address); }
void operator delete(void* address, std::size_t) noexcept { std::free(address); }
void operator delete(void* address, std::align_val_t) noexcept { std::free(address); }
void operator delete(void* address, std::size_t, std::align_val_t) noexcept { std::free(address); }

std::int64_t pmc::test::allocations_in(const std::function<void()>& work) {
  const std::int64_t before = allocations;
  work();
  return allocations - before;
}

std::int64_t pmc::test::bytes_allocated_in(const std::function<void()>& work) {
  const std::int64_t before = allocated_bytes;
  work();
  return allocated_bytes - before;
}
