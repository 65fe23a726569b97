#include "pmc/train/run/trainer.hpp"

#include <array>
#include <chrono>
#include <cmath>
#include <ranges>
#include <utility>

#include "pmc/kernels/format.hpp"
#include "pmc/train/eval/quality_report.hpp"
#include "pmc/train/run/memory_budget.hpp"
#include "pmc/train/stopwatch.hpp"

namespace pmc {
namespace {

constexpr std::int64_t kStepsPerRow = 100;
constexpr double kSecondsPerReport = 0.25;
/// The first model that is saved in each of these parts of a stage is kept.
constexpr int kKeptModelsPerStage = 4;

/// Whether the weights that the run goes on from take label maps. Their shape cannot change.
bool starts_with_maps(const TrainOptions& options) {
  if (const std::optional<Settings> saved = RunFolder::saved_settings(options.out)) return saved->config.use_maps;
  return !options.init.empty() && open_models(options.init).back().config().use_maps;
}

TrainOptions suited_to(const Dataset& dataset, Ranks& ranks, TrainOptions options) {
  options.settings.batch *= ranks.count();
  validate(options.settings);
  const bool keeps_maps =
      ranks.shared(ranks.leads() && !dataset.has_labels() && starts_with_maps(options) ? "maps" : "none") == "maps";
  if (!dataset.has_labels() && !keeps_maps) options.settings.config.use_maps = false;
  return options;
}

std::pair<int, std::int64_t> part_of_run(const Moment& moment) {
  return {moment.phase.stage, moment.stage_step * kKeptModelsPerStage / moment.stage_steps()};
}

std::string summary_of(const TrainScore& score) {
  const Distances person = score.quality.person.value_or(score.quality.whole);
  return formatted("FID {:.2f}; on the person, FID {:.2f} and KID {:.4f} ({:.4f} to {:.4f}){}", score.quality.whole.fid,
                   person.fid, person.kid.value, person.kid.low, person.kid.high,
                   score.best ? ", the best so far" : "");
}

}  // namespace

Trainer::Trainer(Device& device, Ranks& ranks, const Dataset& dataset, TrainOptions options, TrainObserver observer)
    : device_(device),
      ranks_(ranks),
      options_(suited_to(dataset, ranks, std::move(options))),
      observer_(std::move(observer)),
      folder_(ranks.leads() ? std::make_unique<RunFolder>(options_.out, options_.settings, ranks.count()) : nullptr),
      weights_(ranks.leads()
                   ? std::make_unique<StartingWeights>(options_.settings, options_.vgg, options_.init, *folder_)
                   : nullptr),
      scorer_(ranks.leads() && !options_.scoring.inception.empty() ? std::make_unique<Scorer>(device, options_)
                                                                   : nullptr),
      data_(load_data(dataset)),
      schedule_(options_.settings, data_.counts()) {
  if (!dataset.has_labels()) {
    say(options_.settings.config.use_maps
            ? "The data has no label maps, so the model's maps show only the annotated objects"
            : "The data has no label maps, so the model trains without them (use_maps is false)");
  }
  say(formatted("Crops for each stage: {}. The schedule has {} steps, at batch {}", joined(data_.counts(), ", "),
                schedule_.steps(), options_.settings.batch));
  if (scorer_) say(describe(scorer_->origin()));
  if (folder_) take_up_run(dataset);
  agree_with_leader();
}

TrainingData Trainer::load_data(const Dataset& dataset) {
  const auto load = [&] {
    return TrainingData(dataset, options_.settings, options_.crops, !options_.scoring.inception.empty());
  };
  if (ranks_.count() == 1) return load();
  // Rank 0 first, so that those who share its cache find the crops there. All keep calling, to show that they live.
  std::future<TrainingData> loading;
  for (const bool leaders_turn : {true, false}) {
    if (ranks_.leads() == leaders_turn) loading = std::async(std::launch::async, load);
    const auto busy = [&] {
      return loading.valid() && loading.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout;
    };
    while (ranks_.any(busy())) asked_to_stop();
  }
  return loading.get();
}

void Trainer::take_up_run(const Dataset& dataset) {
  const std::unique_ptr<Checkpoint> checkpoint = folder_->checkpoint();
  taken_ = folder_->steps();
  if (checkpoint ? checkpoint->state().inputs.data != data_.fingerprint() : taken_ > 0 && taken_ != schedule_.steps()) {
    throw Error(
        formatted("{} holds a run on other crops than those of {}; give the same data to resume it. If this release "
                  "reads that data differently, go on from the run's weights with --init and another --out",
                  options_.out.string(), dataset.root().string()));
  }
  if (!folder_->fallback_reason().empty()) say(folder_->fallback_reason() + ". Using the previous checkpoint");
  if (checkpoint) device_.adopt(checkpoint->state().choices);
}

void Trainer::agree_with_leader() {
  const MemoryBudget memory(device_, ranks_);
  const std::string job = formatted("{} {} {} {} {} {} {} {}", to_json(options_.settings), options_.out.string(),
                                    options_.max_steps, data_.fingerprint(), name_of(options_.compute),
                                    device_.is_host(), options_.scoring.inception.empty(), options_.scoring.every);
  if (ranks_.shared(job) != job) {
    throw Error(formatted("rank {} differs from rank 0 in its options, its data or its kind of device", ranks_.rank()));
  }
  taken_ = std::stoll(ranks_.shared(std::to_string(taken_)));
  if (weights_) vgg_ = weights_->vgg_network();
  vgg_ = static_cast<layers::Vgg>(std::stoi(ranks_.shared(std::to_string(std::to_underlying(vgg_)))));

  const auto steps = phases_ahead() | std::views::transform(&PhaseAhead::options) | std::ranges::to<std::vector>();
  // Planning is when a GPU times its kernels. Rank 0's choices are the ones that are saved, so all ranks take those.
  if (ranks_.leads()) memory.require(steps);
  const Choices choices = parse_choices(ranks_.shared(to_json(device_.choices())));
  if (ranks_.leads()) return;
  device_.adopt(choices);
  memory.require(steps);
}

std::vector<PhaseAhead> Trainer::phases_ahead() const {
  const std::int64_t end = std::min(schedule_.steps(), options_.max_steps);
  std::vector<PhaseAhead> phases;
  for (std::int64_t step = taken_; step < end; step += phases.back().steps) {
    const Moment first = schedule_.at(step);
    phases.push_back({first, std::min(first.phase_end, end) - step, step_options(first.phase)});
  }
  return phases;
}

StepOptions Trainer::step_options(Phase phase) const {
  return {.config = options_.settings.config,
          .phase = phase,
          .batch = options_.settings.batch / ranks_.count(),
          .compute = options_.compute,
          .vgg = vgg_,
          .keep_average = true,
          .compile = {.ranks = ranks_.count() > 1 ? &ranks_ : nullptr}};
}

PhaseRunner Trainer::runner(Phase phase, const std::function<void(ParameterStore&)>& load) {
  return {device_, ranks_, step_options(phase), Feeder(data_.train[phase.stage - 1], options_.settings), load};
}

PhaseRunner Trainer::resumed_runner() {
  const Moment first = schedule_.at(taken_);
  // Before the new step takes its memory, the last checkpoint's copy is given back.
  const std::unique_ptr<Checkpoint> checkpoint = folder_ ? folder_->checkpoint() : nullptr;
  return runner(first.phase, [&](ParameterStore& weights) { weights_->load(weights, first, checkpoint.get()); });
}

void Trainer::run() {
  if (folder_ && taken_ > 0) folder_->prepare(weights_->init_models());
  if (taken_ > 0 && !finished()) say(formatted("Resuming after step {}", taken_));
  try {
    while (!phases_ahead().empty() && run_phase()) {
    }
  } catch (const Suspicion& suspicion) {
    throw explain(suspicion);
  }
  if (folder_) folder_->check_save(true);
  ranks_.any(false);  // No rank ends before the checkpoint is on the disk, or a launcher might kill rank 0.
}

bool Trainer::run_phase() {
  const Moment first = schedule_.at(taken_);
  const CropSet& crops = data_.train[first.phase.stage - 1];
  say(formatted("Phase {}: {} pixels, until step {}", first.phase.name(), crops.size(), first.phase_end));
  PhaseRunner phase = resumed_runner();
  if (folder_) folder_->prepare(weights_->init_models());

  const std::int64_t end = std::min(first.phase_end, options_.max_steps);
  const double later_steps = folder_ && observer_.progress ? steps_after_first(device_, phases_ahead()) : 0;
  Stopwatch since_row, since_report, since_checkpoint;
  std::int64_t last_row = taken_, sound = taken_;
  for (std::int64_t taken = taken_ + 1;; ++taken) {
    const Moment moment = schedule_.at(taken - 1);
    phase.advance(moment);

    // Signals and clocks differ between the ranks, and what follows from them must not.
    std::array votes{asked_to_stop() ? 1.0 : 0.0, since_report.seconds() >= kSecondsPerReport ? 1.0 : 0.0,
                     since_checkpoint.seconds() >= 60 * options_.checkpoint_minutes ? 1.0 : 0.0};
    ranks_.sum(votes);
    const bool stopped = votes[0] > 0, reports = votes[1] > 0, overdue = votes[2] > 0;
    // A score takes long, so a checkpoint is saved one step before it. A run that is stopped or killed while scoring
    // goes on from there, and misses no score.
    const bool scores = is_scored(moment, options_.scoring);
    if (scores && stopped) return false;
    const bool precedes_score = taken < end && is_scored(schedule_.at(taken), options_.scoring);
    const bool ends = stopped || taken == end, milestone = ends || overdue || scores;
    // A scheduler that asks to stop may not wait for validation.
    const Duties due{.saves = milestone || precedes_score, .validates = milestone && !stopped, .scores = scores};
    const bool logs = due.saves || taken % kStepsPerRow == 0;
    if (!logs && !reports) continue;

    TrainProgress progress{.moment = moment, .run_steps = schedule_.steps(), .losses = phase.losses()};
    progress.epoch =
        static_cast<double>((moment.stage_step + 1) * options_.settings.batch) / static_cast<double>(crops.count());
    progress.steps_per_second = static_cast<double>(taken - last_row) / since_row.seconds();
    progress.seconds_left = (static_cast<double>(end - taken) + later_steps) / progress.steps_per_second;
    for (const auto& [name, value] : progress.losses) {
      if (!std::isfinite(value)) throw Suspicion{"the loss " + name, sound, taken};
    }
    if (folder_ && observer_.progress) observer_.progress(progress);
    if (folder_) folder_->check_save(false);
    if (logs) {
      std::string unsound;
      if (!lead([&](const auto& pulse) { unsound = record(phase.step(), progress, due, pulse); })) return false;
      if (unsound = ranks_.shared(unsound); !unsound.empty()) throw Suspicion{unsound, sound, taken};
      if (due.saves) {
        taken_ = taken;
        since_checkpoint = {};
      }
      if (ends) return !stopped;
      phase.step().clear_losses();
      last_row = taken;
      since_row = {};
    }
    sound = taken;
    since_report = {};
  }
}

bool Trainer::lead(const std::function<void(const std::function<void()>&)>& work) {
  struct Stopped {};
  const auto goes_on = [&](bool working) {
    if (!ranks_.any(working)) return false;
    if (ranks_.any(asked_to_stop())) throw Stopped{};
    return true;
  };
  try {
    if (ranks_.leads()) work([&] { goes_on(true); });
    while (goes_on(false)) {
    }
  } catch (const Stopped&) {
    return false;
  }
  return true;
}

std::string Trainer::record(Step& step, TrainProgress& progress, const Duties& due,
                            const std::function<void()>& pulse) {
  Journal& journal = folder_->journal();
  if (!due.saves) {
    journal.record(progress);
    return "";
  }

  const Moment& last = progress.moment;
  folder_->check_save(true);
  Snapshot snapshot(step.weights());
  if (const std::optional<std::string> unsound = snapshot.non_finite()) return *unsound;
  const ModelInfo info{options_.settings, last.phase.stage, last.step + 1, last.step + 1 == last.stage_end};
  if (scorer_ && due.scores) {
    const auto report = [&](std::size_t done, std::size_t total) {
      if (observer_.scoring) observer_.scoring(done, total);
      pulse();
    };
    const auto& [split, crops] = data_.scored[info.stage - 1];
    const TrainScore& score = progress.score.emplace(scorer_->score(step, crops, snapshot, info, report));
    say(formatted("Step {}, on {} people of the {} split: {}", info.step, score.quality.real, split_name(split),
                  summary_of(score)));
  }
  if (due.validates) {
    const Validation& found =
        progress.validation.emplace(run_validation(device_, step, data_.shown[last.phase.stage - 1]));
    say(formatted("Step {}: validation error {:.3f}, spread {:.3f}{}", last.step + 1, found.error, found.spread,
                  found.collapsed() ? formatted("; {}", Validation::kCollapse) : ""));
  }
  journal.record(progress);

  RunState state{weights_->inputs(info.stage), journal.mark(), device_.choices()};
  state.inputs.data = data_.fingerprint();
  const bool first_of_part = taken_ == 0 || part_of_run(schedule_.at(taken_ - 1)) != part_of_run(last);
  folder_->save(std::move(snapshot), info, state, first_of_part && !info.finished);
  return "";
}

Divergence Trainer::explain(const Suspicion& suspicion) {
  say(formatted("By step {}, {} is not finite. Going back to step {} to find the cause", suspicion.last, suspicion.what,
                taken_));
  PhaseRunner phase = resumed_runner();
  const std::string cause =
      find_cause(suspicion, phase, schedule_, taken_, [&] { return ranks_.any(asked_to_stop()); });
  return Divergence(formatted("training diverged: {}. {}", cause, way_on(options_, schedule_, taken_)));
}

std::vector<PhaseForecast> Trainer::forecast() {
  std::vector<PhaseForecast> phases;
  for (const auto& [first, steps, options] : phases_ahead()) {
    PhaseRunner phase = runner(first.phase, [](ParameterStore& weights) { weights.initialize(0); });
    phases.push_back({first.phase, options.config.size(first.phase.stage), steps, training_bytes(device_, options),
                      seconds_per_step(device_, ranks_, phase, first, [&] { asked_to_stop(); })});
  }
  return phases;
}

void Trainer::say(const std::string& message) const {
  if (ranks_.leads() && observer_.say) observer_.say(message);
}

}  // namespace pmc
