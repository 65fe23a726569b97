#pragma once

#include <thread>

#include "pmc/test/support/catch.hpp"
#include "pmc/test/support/scratch.hpp"
#include "pmc/test/train/tiny_run.hpp"

namespace pmc::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// The real programs, on a copy of the tiny data.
struct Programs {
  Programs() { fs::copy(tiny_data(), data, fs::copy_options::recursive); }

  Words common() const { return {"--data", data, "--cache", folder / "cache", "--threads", std::to_string(threads)}; }
  Words training() const {
    return Words{"pmc_train", "--out", out, "--set", "sizes=[16,32,64]", "width=4", "max_width=8", "epochs=1"} +
           common();
  }
  Outcome train(const Words& more = {}) const { return run(training() + more); }
  Outcome sample(const fs::path& model, const Words& more = {}) const {
    return run(Words{"pmc_sample", "--model", model, "--out", folder / "samples"} + common() + more);
  }
  fs::path file_ending(const std::string& ending) const {
    for (const auto& entry : fs::recursive_directory_iterator(data)) {
      const std::string name = entry.path();
      if (name.ends_with(ending) && name.contains("/train/")) return entry.path();
    }
    throw std::runtime_error("no file ends with " + ending);
  }

  /// Waits for the log to have a row, or for a minute.
  void await_log() const {
    for (int tries = 0; tries < 6000 && (!fs::exists(out / "log.jsonl") || fs::is_empty(out / "log.jsonl")); ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  /// That the rows rise to `end`, never by more than their usual distance.
  void check_log_reaches(int end) const {
    int previous = 0;
    for (const auto& row : log_rows(out)) {
      const int step = row.at("step");
      CHECK((step > previous && step <= previous + 100));
      previous = step;
    }
    CHECK(previous == end);
  }

  int threads = 1;
  Scratch folder;
  fs::path data = folder / "data", out = folder / "my run";
};

inline void check_refused(const Outcome& outcome, const std::string& cause) {
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says(cause));
}

/// A sanitizer reserves terabytes of address space, and cannot start under a limit on memory.
inline constexpr bool kSanitized = PMC_SANITIZED != 0;

/// The command under a limit of the shell's ulimit, such as "-f 100".
inline Words limited(const std::string& limit, Words command) {
  command.front() = program_path(command.front());
  return Words{"/bin/sh", "-c", "ulimit " + limit + " && exec \"$@\"", "sh"} + command;
}

}  // namespace pmc::test
