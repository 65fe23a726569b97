#pragma once

#include <condition_variable>
#include <cstddef>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

#include "pmc/train/parallel.hpp"

namespace pmc {

/// Runs `produce(index)` on `threads` threads and gives each result to `consume(index, result)`, one at a time and in
/// order, until that returns false. Results and exceptions are the same as on one thread, and few results wait at once.
template <class Produce, class Consume>
void produce_in_order(std::size_t count, int threads, Produce produce, Consume consume) {
  struct Outcome {
    std::optional<std::invoke_result_t<Produce, std::size_t>> result;
    std::exception_ptr failure;
  };
  const std::size_t window = 4 * static_cast<std::size_t>(thread_count(threads));
  std::mutex mutex;
  std::condition_variable advanced;
  std::map<std::size_t, Outcome> waiting;
  std::size_t next = 0;
  bool stopped = false;
  std::exception_ptr failure;

  parallel_for(count, threads, [&](std::size_t index) {
    std::unique_lock lock(mutex);
    advanced.wait(lock, [&] { return stopped || index < next + window; });
    if (stopped) return;
    lock.unlock();
    Outcome outcome;
    try {
      outcome.result.emplace(produce(index));
    } catch (...) {
      outcome.failure = std::current_exception();
    }
    lock.lock();
    waiting.emplace(index, std::move(outcome));
    for (; !stopped && waiting.contains(next); ++next) {
      Outcome ready = std::move(waiting.extract(next).mapped());
      try {
        if (!ready.result) std::rethrow_exception(ready.failure);
        stopped = !consume(next, std::move(*ready.result));
      } catch (...) {
        failure = std::current_exception();
        stopped = true;
      }
    }
    advanced.notify_all();
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace pmc
