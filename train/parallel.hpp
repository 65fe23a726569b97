#pragma once

#include <cstddef>
#include <functional>

namespace pmc {

/// What an option of `threads` stands for: itself, or with 0 the default count.
int thread_count(int threads);

/// Calls `job` for each index below `count`, handing indices out in order to `threads` threads (0: the default count).
/// After a job throws no more are started, and the exception of the lowest index is rethrown.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t)>& job);

}  // namespace pmc
