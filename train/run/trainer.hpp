#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pmc/train/run/divergence.hpp"
#include "pmc/train/run/forecast.hpp"
#include "pmc/train/run/phase_runner.hpp"
#include "pmc/train/run/run_folder.hpp"
#include "pmc/train/run/scorer.hpp"
#include "pmc/train/run/starting_weights.hpp"
#include "pmc/train/run/training.hpp"
#include "pmc/train/run/training_data.hpp"

namespace pmc {

/// Trains the cascade, phase by phase, from wherever the run folder's checkpoint stands. Every rank makes one, and the
/// same calls on it; only rank 0 opens the run folder and the files of weights.
class Trainer {
 public:
  /// Checks the inputs and the memory, and cuts the crops. Throws Error at the first fault, having changed nothing in
  /// the run folder. Data without label maps turns use_maps off, unless the first weights take them.
  Trainer(Device& device, Ranks& ranks, const Dataset& dataset, TrainOptions options, TrainObserver observer = {});

  /// Until the schedule ends, max_steps is reached or the observer says stop. A checkpoint is saved in each case.
  void run();
  /// Times a few steps of each phase that run() would enter, and writes nothing.
  std::vector<PhaseForecast> forecast();

  std::int64_t steps_taken() const { return taken_; }
  std::int64_t steps_scheduled() const { return schedule_.steps(); }
  bool finished() const { return taken_ >= schedule_.steps(); }

 private:
  struct Duties {
    bool saves, validates, scores;
  };

  TrainingData load_data(const Dataset& dataset);
  void take_up_run(const Dataset& dataset);
  void agree_with_leader();
  /// Those that run() would enter.
  std::vector<PhaseAhead> phases_ahead() const;
  StepOptions step_options(Phase phase) const;
  PhaseRunner runner(Phase phase, const std::function<void(ParameterStore&)>& load);
  PhaseRunner resumed_runner();

  /// False if the observer stopped it.
  bool run_phase();
  /// Does `work` on rank 0 while the others wait. At each call of its argument the ranks show that they live, and if
  /// one is asked to stop, the work ends there and the result is false.
  bool lead(const std::function<void(const std::function<void()>&)>& work);
  /// On rank 0: logs a row and does what else is `due`. Returns the name of an array that forbids a checkpoint.
  std::string record(Step& step, TrainProgress& progress, const Duties& due, const std::function<void()>& pulse);
  Divergence explain(const Suspicion& suspicion);
  bool asked_to_stop() const { return observer_.should_stop && observer_.should_stop(); }
  void say(const std::string& message) const;

  Device& device_;
  Ranks& ranks_;
  TrainOptions options_;  ///< With the whole batch.
  TrainObserver observer_;
  std::unique_ptr<RunFolder> folder_;
  std::unique_ptr<StartingWeights> weights_;
  std::unique_ptr<Scorer> scorer_;
  TrainingData data_;
  Schedule schedule_;
  layers::Vgg vgg_ = layers::Vgg::vgg19;  ///< Rank 0's, once the ranks agree.
  std::int64_t taken_ = 0;                ///< As of the latest checkpoint.
};

}  // namespace pmc
