#include <print>

#include "pmc/apps/options.hpp"
#include "pmc/apps/program.hpp"
#include "pmc/bench/plan_summary.hpp"
#include "pmc/bench/report.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/replay.hpp"

namespace pmc::apps {
namespace {

struct Arguments {
  DeviceRequest device;
  SettingsSources settings{.preset = "paper"};  // What the peer runs.
  bench::TimingCase timing;
  bench::BlockCase blocks;
  std::filesystem::path case_file, result_file, before, after;
  bool json = false;
};

void time_plan(Arguments& arguments, decltype(bench::time_step)* measure) {
  bench::TimingCase& what = arguments.timing;
  what.settings = resolve_settings(arguments.settings);
  const ChosenDevice chosen = open_device(arguments.device);
  what.compute = chosen.compute;
  const bench::Timing timing = measure(*chosen.device, what);
  const auto roofline =
      timing.each.empty() ? bench::Roofline() : bench::Roofline::measure(*chosen.device, chosen.compute);
  std::print("{}", arguments.json ? to_json(timing, roofline, what, *chosen.device) : to_text(timing, roofline));
}

void time_blocks(Arguments& arguments) {
  const ChosenDevice chosen = open_device(arguments.device);
  arguments.blocks.compute = chosen.compute;
  const std::vector<bench::BlockTiming> timings = bench::time_blocks(*chosen.device, arguments.blocks);
  if (timings.empty()) throw Error(formatted("no block's name contains \"{}\"", arguments.blocks.filter));
  const auto roofline = bench::Roofline::measure(*chosen.device, chosen.compute);
  std::print(
      "{}", arguments.json ? to_json(timings, roofline, arguments.blocks, *chosen.device) : to_text(timings, roofline));
}

void show_plan(Arguments& arguments) {
  bench::TimingCase& what = arguments.timing;
  what.settings = resolve_settings(arguments.settings);
  const bool on_cpu = arguments.device.device == "cpu";
  const std::unique_ptr<Device> device = on_cpu ? make_cpu_device() : make_modelled_cuda_device();
  what.compute = arguments.device.precision.value_or(on_cpu ? DType::f32 : DType::bf16);
  std::print(stderr, "Planning for {} in {}\n", device->description(), name_of(what.compute));
  const bench::PlanSummary summary = bench::summarize_step(*device, what);
  std::print("{}", arguments.json ? to_json(summary) : to_text(summary));
}

void declare(CLI::App& app, Arguments& arguments) {
  app.require_subcommand(1);
  CLI::App& step = *app.add_subcommand("step", "Time one training step: forward, backward and Adam");
  step.callback([&] { time_plan(arguments, bench::time_step); });
  CLI::App& sample = *app.add_subcommand("sample", "Time the generators on one batch of crops");
  sample.callback([&] { time_plan(arguments, bench::time_sample); });
  CLI::App& paint =
      *app.add_subcommand("paint", "Time the library's whole call: sample, the wait and the 8-bit pixels");
  paint.callback([&] { time_plan(arguments, bench::time_paint); });
  CLI::App& plan =
      *app.add_subcommand("plan", "Count a step's launches, work and memory, without running it or needing a GPU");
  plan.add_option("--device", arguments.device.device, "cuda (the default), which is a modelled H100, or cpu")
      ->check(CLI::IsMember({"cuda", "cpu"}));
  add_precision_option(plan, arguments.device);
  CLI::Option* listed = plan.add_flag("--launches", arguments.timing.each_launch, "List the launches");
  add_json_flag(plan, arguments.json)->excludes(listed);
  plan.callback([&] { show_plan(arguments); });
  for (CLI::App* command : {&step, &plan}) {
    command->add_flag("--joint", arguments.timing.phase.joint, "Train the stage before it too");
    command->add_flag("--unfused{false}", arguments.timing.fuse, "Run every op as a kernel of its own");
  }
  for (CLI::App* command : {&step, &sample, &paint, &plan}) {
    command->add_option("--stage", arguments.timing.phase.stage, "Default: 1")->check(CLI::Range(1, 7));
    add_settings_options(*command, arguments.settings);
    add_setting_option(*command, "batch", arguments.settings, "Crops at once (default: 1)");
  }
  for (CLI::App* command : {&step, &sample, &paint}) {
    add_setting_option(*command, "seed", arguments.settings, "For the weights and the crops");
    CLI::Option* each =
        command->add_flag("--launches", arguments.timing.each_launch, "Time each launch, and each candidate for it");
    command->add_option("--filter", arguments.timing.filter, "Only the launches whose layer or kernel contains this")
        ->needs(each);
    command->add_option("--rounds", arguments.timing.rounds, "The median is of so many")->check(CLI::Range(1, 10'000));
  }

  CLI::App& blocks = *app.add_subcommand("blocks", "Time each block and loss, fused and unfused");
  blocks.option_defaults()->always_capture_default();
  blocks.add_option("--filter", arguments.blocks.filter, "Only the blocks whose names contain this");
  blocks.add_option("--batch", arguments.blocks.batch, "Maps at once")->check(CLI::Range(1, 256));
  blocks.add_option("--size", arguments.blocks.size, "The maps' height and width")->check(CLI::Range(1, 1024));
  blocks.add_option("--channels", arguments.blocks.channels, "The maps' channels")->check(CLI::Range(1, 2048));
  blocks.add_option("--rounds", arguments.blocks.rounds, "The median is of so many")->check(CLI::Range(1, 10'000));
  blocks.add_flag("--launches", arguments.blocks.each_launch, "Time each launch, and each candidate for it");
  blocks.callback([&] { time_blocks(arguments); });

  CLI::App& compare = *app.add_subcommand("compare", "Show what changed between two reports made with --json");
  compare.add_option("BEFORE", arguments.before)->required();
  compare.add_option("AFTER", arguments.after)->required();
  compare.callback([&] { std::print("{}", bench::compare_reports(arguments.before, arguments.after)); });

  CLI::App& replaying = *app.add_subcommand(
      "replay", "Run the trainer's step on a case from bench/parity.py, also with --device reference");
  replaying.add_option("CASE", arguments.case_file, "Weights, crops and noise")->required();
  replaying.add_option("RESULT", arguments.result_file, "Where to write what each step gave")->required();
  replaying.callback([&] {
    // The reference loops show how much of an error is the precision's own.
    const ChosenDevice chosen =
        arguments.device.device == "reference"
            ? ChosenDevice{make_reference_device(), arguments.device.precision.value_or(DType::f32)}
            : open_device(arguments.device);
    replay(*chosen.device, chosen.compute, arguments.case_file, arguments.result_file);
  });

  for (CLI::App* command : {&step, &sample, &paint, &blocks, &replaying}) {
    if (command != &replaying) add_json_flag(*command, arguments.json);
    add_device_options(*command, arguments.device);
  }
}

}  // namespace
}  // namespace pmc::apps

int main(int argc, char** argv) {
  pmc::apps::Arguments arguments;
  return pmc::apps::run_program(argc, argv, "pmc_bench", "Times the training step, sampling and the model's blocks.",
                                "pmc_bench step --stage 3 --joint --launches\n"
                                "pmc_bench sample --stage 3 --batch 4\n"
                                "pmc_bench paint --stage 3 --batch 4\n"
                                "pmc_bench plan --stage 3 --joint\n"
                                "pmc_bench blocks --filter msrb --size 32\n"
                                "pmc_bench compare before.json after.json\n"
                                "pmc_bench replay case.safetensors result.safetensors",
                                [&](CLI::App& app) { declare(app, arguments); });
}
