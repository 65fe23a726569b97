#pragma once

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <string_view>

namespace pmc::apps {

/// A program's whole main(): `declare` adds its options and callbacks, and parsing runs them.
/// `examples` has a command on each line, and a subcommand's help shows those that use it.
/// A fault becomes one line on standard error. Returns 0, 1 for a fault, or 2 for wrong usage.
int run_program(int argc, char** argv, const std::string& name, const std::string& summary, const std::string& examples,
                const std::function<void(CLI::App&)>& declare) noexcept;

void add_threads_option(CLI::App& app, int& threads);
void add_seed_option(CLI::App& app, std::uint64_t& seed, const std::string& help);
CLI::Option* add_json_flag(CLI::App& app, bool& json);

/// On standard output, and before any message that follows it.
void print_report(const auto& report, bool json) {
  std::fputs((json ? report.json() : report.text()).c_str(), stdout);
  std::fflush(stdout);
}

/// Progress on standard error: one line redrawn in place on a terminal, and a plain line now and then elsewhere.
class ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// Cheap to call often: it draws only when it is time to.
  void update(std::string_view label, double done, double total, std::string_view detail = {});
  /// Prints a line that stays.
  void say(std::string_view message);

 private:
  void erase();

  bool terminal_;
  bool drawn_ = false;
  std::chrono::steady_clock::time_point last_drawn_;
};

}  // namespace pmc::apps
