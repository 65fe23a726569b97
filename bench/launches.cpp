#include "pmc/bench/launches.hpp"

#include <algorithm>
#include <chrono>
#include <ranges>

#include "pmc/kernels/format.hpp"

namespace pmc::bench {
namespace {

double elapsed_ms(Device& device, int calls, const std::function<void()>& job) {
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call) job();
  device.synchronize();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() / calls;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// The first two operands that are read, and the first that is changed.
std::string shapes_of(kernels::Kernel kernel) {
  const Operands operands = kernels::operands_of(kernel);
  const auto shape = [](const View* view) { return formatted("{}x{}x{}x{}", view->n, view->h, view->w, view->c); };
  std::string text;
  for (std::size_t i = 0; i < std::min<std::size_t>(operands.reads.size(), 2); ++i)
    text += shape(operands.reads[i]) + " ";
  return text + "> " + shape(operands.writes.empty() ? operands.updates.front() : operands.writes.front());
}

std::map<std::string, double> time_candidates(Device& device, const Launch& launch, const kernels::Kernel& bound,
                                              int rounds) {
  // Enough in one program for the cost of starting it not to count.
  constexpr std::size_t kRepeats = 8;
  constexpr double kShortRoundMs = 0.5;  // A step has thousands of candidates.
  const std::vector<kernels::Routine> routines = device.candidates(launch.kernel);
  std::map<std::string, double> times;
  if (routines.size() < 2) return times;
  for (const kernels::Routine& routine : routines) {
    const Buffer workspace = device.allocate(routine.workspace_bytes);
    times[routine.name] =
        chain_ms(device, rounds, std::vector(kRepeats, Task{launch.label, routine.bind(bound, workspace.get())}),
                 kShortRoundMs) /
        kRepeats;
  }
  return times;
}

}  // namespace

double median_ms(Device& device, int rounds, const std::function<void()>& job, double round_ms) {
  elapsed_ms(device, 1, job);
  const double calls = std::clamp(round_ms / elapsed_ms(device, 1, job), 1.0, 1000.0);
  std::vector<double> times(rounds);
  for (double& time : times) time = elapsed_ms(device, static_cast<int>(calls), job);
  return median(times);
}

double chain_ms(Device& device, int rounds, std::vector<Task> tasks, double round_ms) {
  for (int i = 0; i < std::ssize(tasks); ++i) tasks[i].after = i == 0 ? std::vector<int>() : std::vector{i - 1};
  return median_ms(device, rounds, device.record(std::move(tasks)), round_ms);
}

std::vector<LaunchTiming> time_launches(Device& device, const Plan& plan, const Executable& executable, int rounds,
                                        const std::function<bool(const Launch&)>& wanted) {
  std::vector<std::function<void()>> programs;
  programs.reserve(plan.launches.size());
  for (const Task& task : executable.tasks()) programs.push_back(device.record({{task.label, task.call}}));
  std::vector<std::vector<double>> times(programs.size());
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [program, ms] : std::views::zip(programs, times)) ms.push_back(elapsed_ms(device, 1, program));
  }
  std::vector<LaunchTiming> timings;
  for (const auto& [launch, program, ms] : std::views::zip(plan.launches, programs, times)) {
    if (wanted(launch)) {
      timings.push_back({launch.label, std::string(kernels::name_of(launch.kernel)), launch.routine.name,
                         shapes_of(launch.kernel), median(ms), kernels::work_of(launch.kernel),
                         time_candidates(device, launch, executable.bound(plan, launch), rounds)});
    }
    program();  // So that the next launch's candidates find its operands in the arena.
  }
  return timings;
}

}  // namespace pmc::bench
