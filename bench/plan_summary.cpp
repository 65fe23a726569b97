#include "pmc/bench/plan_summary.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "pmc/kernels/format.hpp"
#include "pmc/train/step.hpp"

namespace pmc::bench {
namespace {

constexpr double kMebibyte = 1 << 20;

double bytes_of(const View& view) { return static_cast<double>(view.elements() * size_of(view.dtype)); }

double weight_bytes_of(const Plan& plan, const Launch& launch) {
  double bytes = 0;
  for (kernels::Kernel& part : kernels::parts_of(launch.kernel)) {
    const Operands operands = kernels::operands_of(part);
    for (const View* view : operands.reads) {
      if (plan.storages[plan.places[view->id].storage].value.role == Role::parameter) bytes += bytes_of(*view);
    }
    // The rounded copy of a weight is only written.
    for (const View* view : operands.updates) bytes += (view->dtype == DType::bf16 ? 1 : 2) * bytes_of(*view);
    if (const auto* adam = std::get_if<kernels::Adam>(&part)) bytes += bytes_of(adam->gradient);
    if (const auto* op = std::get_if<kernels::ConvWeightGradient>(&part)) {
      bytes += bytes_of(op->dfilter) + 2.0 * launch.routine.staged_bytes;
    }
  }
  return bytes;
}

std::string listing_of(const Plan& plan) {
  const std::vector<double> depths = plan.finish_times([](const Launch& launch) { return launch.routine.launches; });
  std::string text = "depth  model us  routine, kernels and layers\n";
  for (const auto& [launch, depth] : std::views::zip(plan.launches, depths)) {
    std::vector<std::string_view> names;
    for (const kernels::Kernel& part : kernels::parts_of(launch.kernel)) names.push_back(kernels::name_of(part));
    text += formatted("{:5} {:9.1f}  {}: {}: {}\n", depth, launch.routine.microseconds, launch.routine.name,
                      joined(names, " + "), launch.label);
  }
  return text;
}

}  // namespace

PlanSummary summarize_step(Device& device, const TimingCase& what) {
  check_phase(what);
  const StepGraph traced(
      {.config = what.settings.config, .phase = what.phase, .batch = what.settings.batch, .compute = what.compute});
  const Plan plan = compile(traced.graph, device, {.fuse = what.fuse});
  PlanSummary summary{.launches = plan.launch_count(), .critical_path = plan.critical_path(), .work = plan.work()};
  for (const auto& [name, parameter] : traced.graph.parameters()) {
    if (traced.graph.has(slot_name(name, Slot::mean)))
      summary.trained_weights += static_cast<double>(parameter.count());
  }
  for (const Launch& launch : plan.launches) {
    summary.weight_bytes += weight_bytes_of(plan, launch);
    summary.serial_ms += launch.routine.microseconds / 1e3;
  }
  for (const Storage& storage : plan.storages) {
    if (storage.value.role != Role::temporary) summary.held_bytes += static_cast<double>(storage.bytes);
  }
  summary.arena_bytes = static_cast<double>(plan.arena_bytes);
  summary.chain_ms =
      std::ranges::max(plan.finish_times([](const Launch& launch) { return launch.routine.microseconds; })) / 1e3;
  if (what.each_launch) summary.listing = listing_of(plan);
  return summary;
}

std::string to_text(const PlanSummary& summary) {
  std::string text = summary.listing;
  text += formatted("Launches        {}, of which {} on the critical path\n", summary.launches, summary.critical_path);
  text += formatted("Work            {:.1f} GFLOP, {:.0f} MB of operands\n", summary.work.flops / 1e9,
                    summary.work.bytes / 1e6);
  text += formatted("Weight traffic  {:.1f} bytes for each of {:.1f} M trained weights\n", summary.bytes_a_weight(),
                    summary.trained_weights / 1e6);
  text += formatted("Memory          {:.0f} MiB of weights, state and inputs, {:.0f} MiB of temporaries\n",
                    summary.held_bytes / kMebibyte, summary.arena_bytes / kMebibyte);
  if (summary.serial_ms == 0) return text;
  return text + formatted("Modelled time   {:.2f} ms on the longest chain, {:.2f} ms with no overlap\n",
                          summary.chain_ms, summary.serial_ms);
}

std::string to_json(const PlanSummary& summary) {
  nlohmann::ordered_json json{{"launches", summary.launches},
                              {"critical_path", summary.critical_path},
                              {"flops", summary.work.flops},
                              {"bytes", summary.work.bytes},
                              {"trained_weights", summary.trained_weights},
                              {"bytes_a_weight", summary.bytes_a_weight()},
                              {"held_mb", summary.held_bytes / kMebibyte},
                              {"arena_mb", summary.arena_bytes / kMebibyte}};
  if (summary.serial_ms > 0)
    json["modelled_chain_ms"] = summary.chain_ms, json["modelled_serial_ms"] = summary.serial_ms;
  return json.dump() + "\n";
}

}  // namespace pmc::bench
