#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "pmc/engine/ranks.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/train/data/crops.hpp"
#include "pmc/train/eval/quality.hpp"
#include "pmc/train/run/schedule.hpp"
#include "pmc/train/run/validation.hpp"

namespace pmc {

/// None of this changes what a run learns.
struct ScoringOptions {
  /// Given Inception-v3's weights, each stage is scored as it trains, and its best model is kept in the run's best/.
  std::filesystem::path inception;
  std::int64_t every = 0;  ///< In steps. 0 is a tenth of the stage. Its last step is always scored.
  Protocol protocol{.codes = 2};
};

struct TrainOptions {
  /// The batch is each rank's. The run records the whole batch, so it can resume on another number of ranks.
  Settings settings = resolve_settings({});
  std::filesystem::path out;
  std::filesystem::path vgg;   ///< For stages above 64 pixels.
  std::filesystem::path init;  ///< Optional: a run or a model file, whose weights the stages start from.
  CropOptions crops;
  DType compute = DType::f32;
  /// Stops when the run has taken so many in all.
  std::int64_t max_steps = std::numeric_limits<std::int64_t>::max();
  double checkpoint_minutes = 10;
  ScoringOptions scoring;
};

struct TrainScore {
  Quality quality;
  InceptionOrigin inception;
  bool best = false;  ///< Whether its KID on the person is the stage's lowest so far.
};

struct TrainProgress {
  Moment moment;  ///< Of the latest step.
  std::int64_t run_steps = 0;
  double epoch = 0;  ///< How many the stage has had.
  double steps_per_second = 0;
  /// Of the whole run, without pauses. Later phases are reckoned from this one's speed and their work.
  double seconds_left = 0;
  Losses losses;  ///< Means since the log's previous row.
  std::optional<Validation> validation;
  std::optional<TrainScore> score;
};

/// Each is optional, and is called on the training thread.
struct TrainObserver {
  /// On rank 0.
  std::function<void(const std::string&)> say;
  /// On rank 0, a few times a second, since the losses need a wait for the device.
  std::function<void(const TrainProgress&)> progress;
  /// After every step, while scoring, and while ranks wait for their crops. True, on any rank, saves a checkpoint and
  /// ends train().
  std::function<bool()> should_stop;
  /// Once, when the inputs are checked and the crops are cut. Until then a process that is killed loses nothing.
  std::function<void()> starting;
  /// On rank 0, while a model is scored.
  QualityProgress scoring;
};

/// Training has produced a number that is not finite. None has reached a file.
class Divergence : public Error {
 public:
  using Error::Error;
};

struct PhaseForecast {
  Phase phase;
  int size = 0;
  std::int64_t steps = 0;  ///< That are still to be taken.
  std::size_t bytes = 0;
  double seconds_per_step = 0;
};

struct TrainResult {
  std::int64_t steps_taken = 0;  ///< By the run in all, earlier calls included.
  std::int64_t steps_scheduled = 0;

  bool finished() const { return steps_taken >= steps_scheduled; }
};

/// Trains the cascade into `options.out`, from wherever its checkpoint stands, until the schedule ends, max_steps is
/// reached or the observer says stop. A checkpoint is saved in each case, so the same call again goes on.
///
/// The inputs and the memory are checked first: a fault throws Error, having changed nothing in the run's folder. Data
/// without label maps turns use_maps off, unless the first weights take them. With `ranks`, every rank makes the same
/// call.
TrainResult train(Device& device, const Dataset& dataset, const TrainOptions& options,
                  const TrainObserver& observer = {}, Ranks* ranks = nullptr);

/// Makes the same checks, times a few steps of each phase that train() would enter, and writes nothing to the run.
std::vector<PhaseForecast> forecast_training(Device& device, const Dataset& dataset, const TrainOptions& options,
                                             const TrainObserver& observer = {}, Ranks* ranks = nullptr);

}  // namespace pmc
