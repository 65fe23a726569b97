#include <cmath>
#include <csignal>
#include <print>

#include "pmc/apps/options.hpp"
#include "pmc/apps/program.hpp"
#include "pmc/apps/watchdog.hpp"
#include "pmc/engine/ranks/launcher.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/run/run_folder.hpp"
#include "pmc/train/run/training.hpp"

namespace pmc::apps {
namespace {

struct Arguments {
  DataArguments data;
  DeviceRequest device;
  SettingsSources settings;
  TrainOptions train;
  bool dry_run = false;
  double rank_timeout = 600;
};

std::atomic<int> stop_signal = 0;

/// These ask for a checkpoint however often they come, since launchers send them more than once.
void catch_stop_signals() {
  const auto note = [](int caught) { stop_signal = caught; };
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, note);
  if (std::signal(SIGHUP, note) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // Under nohup.
}

/// What stands in for a preset: the settings of the run that resumes or else of the model that it starts from, with
/// their batch shared out among the ranks.
std::optional<Settings> inherited_settings(const TrainOptions& options, Ranks& ranks) {
  // Only rank 0 need be able to see the run.
  std::optional<Settings> settings = ranks.leads() ? RunFolder::saved_settings(options.out) : std::nullopt;
  if (const std::string saved = ranks.shared(settings ? to_json(*settings) : ""); !saved.empty())
    settings = parse_settings(saved, options.out.string());
  if (!settings && !options.init.empty()) settings = open_models(options.init).back().info().settings;
  if (settings) settings->batch = std::max(settings->batch / ranks.count(), 1);
  return settings;
}

std::string clock_time(double seconds) {
  const auto whole = std::llround(seconds);
  return formatted("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

void show(ProgressLine& line, const TrainProgress& progress) {
  const Moment& moment = progress.moment;
  const auto loss = [&](const std::string& name) {
    return progress.losses.contains(name) ? progress.losses.at(name) : 0;
  };
  const auto done = static_cast<double>(moment.step + 1 - moment.phase_start);
  const auto total = static_cast<double>(moment.phase_end - moment.phase_start);
  line.update(
      "Phase " + moment.phase.name(), done, total,
      formatted("{} left  {:.3g}/s  l1 {:.2f}  g {:.2f}  d {:.2f}  epoch {:.1f}  step {} of {}",
                clock_time(progress.seconds_left), progress.steps_per_second, loss("l1"), loss("g_img") + loss("g_ped"),
                loss("d_img") + loss("d_ped"), progress.epoch, moment.step + 1, progress.run_steps));
}

std::string table(const std::vector<PhaseForecast>& phases) {
  std::string text = "phase    pixels      steps  memory, MiB  ms a step        time\n";
  double seconds = 0;
  for (const auto& [phase, size, steps, bytes, seconds_per_step] : phases) {
    seconds += static_cast<double>(steps) * seconds_per_step;
    text += formatted("{:8} {:6} {:10} {:12} {:10.2f} {:>11}\n", phase.name(), size, steps, bytes >> 20U,
                      1000 * seconds_per_step, clock_time(static_cast<double>(steps) * seconds_per_step));
  }
  return text + formatted("Expected time, without checkpoints: {}\n", clock_time(seconds));
}

void conclude(ProgressLine& line, const TrainResult& result, const std::filesystem::path& out) {
  line.say(
      result.finished()
          ? formatted("The run is finished, after {} steps. Its models are in {}; --init trains on from them",
                      result.steps_taken, out.string())
          : formatted("Saved at step {} of {}. Run it again to go on", result.steps_taken, result.steps_scheduled));
  if (const auto sheet = Journal::sheet_path(out, result.steps_taken); exists(sheet))
    line.say("Samples: " + sheet.string());
  if (const auto best = RunFolder::best_folder(out); exists(best)) line.say("The best models: " + best.string());
}

/// Returns whether the run is finished.
bool train(Arguments& arguments, bool has_preset) {
  const std::unique_ptr<Ranks> ranks = join_ranks(arguments.device);
  TrainOptions& options = arguments.train;
  if (!has_preset) arguments.settings.base = inherited_settings(options, *ranks);
  options.settings = resolve_settings(arguments.settings);
  const ChosenDevice chosen = open_device(arguments.device);
  const Dataset dataset =
      ranks->leads() ? open_dataset(arguments.data) : Dataset::open(arguments.data.folder, arguments.data.options);
  ProgressLine line;
  options.compute = chosen.compute;
  options.crops = crop_options(arguments.data, arguments.device.threads, line);

  std::optional<Watchdog> watchdog;
  if (ranks->count() > 1) {
    watchdog.emplace(std::chrono::duration<double>(arguments.rank_timeout),
                     formatted("pmc_train: rank {} has waited {:.15g} seconds, so a rank is dead or stuck; "
                               "start the job again to resume it",
                               ranks->rank(), arguments.rank_timeout));
  }
  const auto should_stop = [&] {
    if (watchdog) watchdog->feed();
    return stop_signal != 0;
  };
  const TrainObserver observer{
      .say = [&](const std::string& message) { line.say(message); },
      .progress = std::bind_front(show, std::ref(line)),
      .should_stop = should_stop,
      .starting = catch_stop_signals,
      .scoring = [&](std::size_t done, std::size_t total) { line.update("Scoring", done, total); }};
  if (arguments.dry_run) {
    const std::vector<PhaseForecast> phases =
        forecast_training(*chosen.device, dataset, options, observer, ranks.get());
    if (ranks->leads()) std::print("{}", table(phases));
    return phases.empty();
  }
  const TrainResult result = train(*chosen.device, dataset, options, observer, ranks.get());
  if (ranks->leads()) conclude(line, result, options.out);
  return result.finished();
}

void declare(CLI::App& app, Arguments& arguments) {
  TrainOptions& options = arguments.train;
  add_data_options(app, arguments.data);
  app.add_option("--out", options.out, "The run's folder. The same command again resumes it")
      ->required()
      ->type_name("RUN");
  add_settings_options(app, arguments.settings);
  add_setting_option(app, "seed", arguments.settings, "For the weights, the order of the crops and the noise");
  app.add_option("--vgg", options.vgg, "VGG-16's or VGG-19's weights, for stages above 64 pixels")->type_name("FILE");
  app.add_option("--init", options.init, "Start from a run's or a model's weights and, with no --preset, its settings")
      ->type_name("MODEL");
  app.add_flag("--dry-run", arguments.dry_run,
               "Print the schedule, the memory and the expected time, and train nothing");
  app.add_option("--max-steps", options.max_steps, "Stop when the run has taken so many steps in all")
      ->check(CLI::PositiveNumber);
  CLI::Option* inception = app.add_option("--inception", options.scoring.inception,
                                          "Inception-v3's weights, to score and keep the best models")
                               ->type_name("FILE");
  app.add_option("--score-every", options.scoring.every, "Steps between scores (default: a tenth of the stage)")
      ->check(CLI::PositiveNumber)
      ->needs(inception);
  app.option_defaults()->always_capture_default();
  app.add_option("--score-people", options.scoring.protocol.people, "People in a score, with two codes each")
      ->check(CLI::Range(static_cast<int>(kFewestRows), 1'000'000))
      ->needs(inception);
  app.add_option("--checkpoint-minutes", options.checkpoint_minutes, "Time between checkpoints and sample sheets")
      ->check(CLI::NonNegativeNumber);
  app.add_option("--rank-timeout", arguments.rank_timeout, "Under mpirun: seconds with no step before the job ends")
      ->check(CLI::Range(1, 1'000'000));
  add_device_options(app, arguments.device);
  app.callback([&] {
    // Such writes then fail instead: one past a limit on file size as on a full disk, and one of progress harmlessly.
    for (const int signal : {SIGXFSZ, SIGPIPE}) std::signal(signal, SIG_IGN);
    // Ending by the signal tells a shell or a scheduler that the work is not complete.
    if (!train(arguments, app.count("--preset") > 0) && stop_signal != 0) {
      std::signal(stop_signal, SIG_DFL);
      std::raise(stop_signal);
    }
  });
}

}  // namespace
}  // namespace pmc::apps

int main(int argc, char** argv) {
  pmc::apps::Arguments arguments;
  return pmc::apps::run_program(argc, argv, "pmc_train", "Trains the cascade, all its phases in turn.",
                                "pmc_train --data ~/cityscapes --out run --vgg vgg16.safetensors",
                                [&](CLI::App& app) { declare(app, arguments); });
}
