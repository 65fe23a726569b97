#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <print>
#include <string>
#include <thread>

namespace pmc::apps {

/// Ends the program, with a message, once it has not been fed for a whole period. A rank that waits for a dead or stuck
/// one is blocked inside MPI or on its GPU, where nothing else can reach it.
class Watchdog {
 public:
  Watchdog(std::chrono::duration<double> period, std::string message)
      : thread_([this, period, message = std::move(message)](const std::stop_token& dismissed) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          std::condition_variable_any never_notified;
          while (fed_.exchange(false)) {
            if (never_notified.wait_for(lock, dismissed, period, [&] { return dismissed.stop_requested(); })) return;
          }
          std::print(stderr, "\n{}\n", message);
          std::_Exit(1);
        }) {}

  void feed() { fed_ = true; }

 private:
  std::atomic<bool> fed_ = true;
  std::jthread thread_;
};

}  // namespace pmc::apps
