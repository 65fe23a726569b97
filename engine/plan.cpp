#include "pmc/engine/plan.hpp"

#include <algorithm>

#include "pmc/engine/passes/passes.hpp"
#include "pmc/engine/planner/planner.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

void choose_routines(Plan& plan, Device& device, Ranks* ranks) {
  for (Launch& launch : plan.launches) {
    const auto* mean = std::get_if<kernels::AllReduce>(&launch.kernel);
    launch.routine = mean && ranks ? ranks->choose(*mean, device) : device.choose(launch.kernel);
  }
}

void add_workspaces(Plan& plan) {
  for (Launch& launch : plan.launches) {
    if (launch.routine.workspace_bytes == 0) continue;
    launch.workspace = static_cast<int>(plan.storages.size());
    plan.storages.push_back({.bytes = launch.routine.workspace_bytes});
  }
}

}  // namespace

int Plan::launch_count() const {
  int count = 0;
  for (const Launch& launch : launches) count += launch.routine.launches;
  return count;
}

int Plan::critical_path() const {
  const std::vector<double> ends = finish_times([](const Launch& launch) { return launch.routine.launches; });
  return ends.empty() ? 0 : static_cast<int>(std::ranges::max(ends));
}

std::vector<double> Plan::finish_times(const std::function<double(const Launch&)>& cost) const {
  std::vector<double> ends;
  for (const Launch& launch : launches) {
    double start = 0;
    for (const int earlier : launch.after) start = std::max(start, ends[earlier]);
    ends.push_back(start + cost(launch));
  }
  return ends;
}

kernels::Work Plan::work() const {
  kernels::Work total;
  for (const Launch& launch : launches) total += kernels::work_of(launch.kernel);
  return total;
}

Plan compile(Graph graph, Device& device, const CompileOptions& options) {
  if (!device.supports(graph.compute())) {
    throw Error(formatted("{} cannot compute in {}", device.description(), name_of(graph.compute())));
  }
  passes::prune(graph);
  passes::share(graph);
  if (options.fuse && device.merges_launches()) {
    passes::inject_in_convolutions(graph, [&](const kernels::Kernel& conv) { return device.merge(conv).has_value(); });
  }
  if (options.fuse) passes::fuse(graph);
  Plan plan = planner::place(graph, options.fuse);
  planner::order_effects(plan);
  if (!device.overlaps_tasks()) {
    planner::order_for_memory(plan);
    if (options.fuse) planner::recompute_cheap_values(plan);
  }
  choose_routines(plan, device, options.ranks);
  if (options.fuse && device.merges_launches()) planner::merge_launches(plan, device);
  add_workspaces(plan);
  planner::assign_memory(plan, planner::find_dependencies(plan, device.overlaps_tasks()));
  return plan;
}

}  // namespace pmc
