#pragma once

#include <cstdint>
#include <functional>

namespace pmc::test {

/// How often any thread calls operator new while `work` runs.
std::int64_t allocations_in(const std::function<void()>& work);
/// How many bytes those calls ask for together.
std::int64_t bytes_allocated_in(const std::function<void()>& work);

}  // namespace pmc::test
