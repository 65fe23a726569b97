#include "pmc/apps/program.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <sstream>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::apps {
namespace {

using namespace std::chrono_literals;

constexpr int kBarWidth = 10;

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Unlike std::print it does not throw: work must not end because its terminal has gone.
void show(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::string footer(const std::string& examples, const std::string& command) {
  std::string text = "Example:";
  std::istringstream lines(examples);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(command + " ")) text += "\n  " + line;
  }
  return text;
}

}  // namespace

int run_program(int argc, char** argv, const std::string& name, const std::string& summary, const std::string& examples,
                const std::function<void(CLI::App&)>& declare) noexcept {
  try {
    CLI::App app(summary, name);
    app.set_version_flag("--version", name + " " PMC_VERSION);
    declare(app);
    app.footer(footer(examples, name));
    for (CLI::App* command : app.get_subcommands({}))
      command->footer(footer(examples, name + " " + command->get_name()));
    try {
      app.parse(argc, argv);
    } catch (const CLI::ParseError& usage) {
      return app.exit(usage) == 0 ? 0 : 2;
    }
    // A report that was sent to a full disk must not pass for a result.
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw Error("cannot write to standard output");
    return 0;
  } catch (const std::bad_alloc&) {
    std::fprintf(stderr, "%s: out of memory\n", name.c_str());
    return 1;
  } catch (const std::exception& fault) {
    std::fprintf(stderr, "%s: %s\n", name.c_str(), fault.what());
    return 1;
  }
}

void add_threads_option(CLI::App& app, int& threads) {
  app.add_option("--threads", threads, "CPU threads; 0 uses every core")->check(CLI::Range(0, 1024));
}

void add_seed_option(CLI::App& app, std::uint64_t& seed, const std::string& help) {
  app.add_option("--seed", seed, help)->check(CLI::NonNegativeNumber);
}

CLI::Option* add_json_flag(CLI::App& app, bool& json) {
  return app.add_flag("--json", json, "Print the report as one JSON object");
}

ProgressLine::ProgressLine() : terminal_(isatty(STDERR_FILENO) != 0), last_drawn_(std::chrono::steady_clock::now()) {}

ProgressLine::~ProgressLine() { erase(); }

void ProgressLine::update(std::string_view label, double done, double total, std::string_view detail) {
  const auto now = std::chrono::steady_clock::now();
  if (now - last_drawn_ < (terminal_ ? 100ms : 10s)) return;
  last_drawn_ = now;
  const double fraction = total > 0 ? std::clamp(done / total, 0.0, 1.0) : 1.0;
  if (!terminal_) {
    show(formatted("{} {:3.0f}%  {}\n", label, 100 * fraction, detail));
    return;
  }
  const std::string bar(static_cast<std::size_t>(fraction * kBarWidth), '=');
  const std::string line = formatted("{} [{:{}}] {:3.0f}%  {}", label, bar, kBarWidth, 100 * fraction, detail);
  // A line that wrapped could not be redrawn.
  show(formatted("\r{}\x1b[K", line.substr(0, terminal_columns() - 1)));
  drawn_ = true;
}

void ProgressLine::say(std::string_view message) {
  erase();
  show(formatted("{}\n", message));
}

void ProgressLine::erase() {
  if (drawn_) std::fputs("\r\x1b[K", stderr);
  drawn_ = false;
}

}  // namespace pmc::apps
