#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "pmc/engine/parameter_store.hpp"
#include "pmc/kernels/crop_pixel.hpp"
#include "pmc/layers/config.hpp"
#include "pmc/layers/vgg.hpp"

namespace pmc {

struct StepOptions {
  Config config;
  Phase phase;
  int batch = 1;
  DType compute = DType::f32;
  layers::Vgg vgg = layers::Vgg::vgg19;  ///< Not a setting, since the file of weights decides it.
  bool keep_fakes = false;
  bool keep_average = false;  ///< Gives the stage's generator a Slot::average, for WeightAverage.
  CompileOptions compile;     ///< With ranks, each update takes the mean of their gradients.
};

/// A whole training step as a graph: forward, backward and Adam.
struct StepGraph {
  explicit StepGraph(const StepOptions& options);

  Graph graph;
  std::vector<std::string> loss_names;  ///< One a term, in the order in which the graph sums them.
};

/// Where one group of weights is in its training.
struct Pace {
  double rate = 0;
  std::int64_t step = 1;  ///< Adam's count, this step included.
};

/// Weighted losses by name.
using Losses = std::map<std::string, double>;

/// One phase's compiled step, with its weights. Fill in the crops and the noise, then run it.
class Step {
 public:
  /// `load` sets the weights and moments, which start as zeros.
  Step(Device& device, const StepOptions& options, const std::function<void(ParameterStore&)>& load);

  /// Where the next run's crop `index` of the batch goes.
  std::span<CropPixel> crop(int index);
  /// Both are [batch, latent_dim].
  void set_noise(std::span<const float> eps, std::span<const float> z);
  /// Queues one step. `earlier` is the pace of the previous stage in a joint phase.
  void run(const Pace& current, const Pace& earlier);
  /// The same through Executable::run_watched. Afterwards losses() is empty.
  std::size_t run_watched(const Pace& current, const Pace& earlier);

  /// The means over the runs since clear_losses(), or none. Waits for the device.
  Losses losses();
  void clear_losses();
  /// With keep_fakes: the last run's Objective::fakes.
  std::vector<float> fakes() { return executable_.read("fakes"); }

  const StepOptions& options() const { return options_; }
  const ParameterStore& weights() const { return weights_; }
  const Plan& plan() const { return plan_; }
  const Executable& executable() const { return executable_; }

 private:
  Step(Device& device, StepOptions options, StepGraph traced, const std::function<void(ParameterStore&)>& load);
  void set_paces(const Pace& current, const Pace& earlier);

  StepOptions options_;
  std::vector<std::string> loss_names_;
  ParameterStore weights_;
  Plan plan_;
  Executable executable_;
  std::int64_t summed_runs_ = 0;
};

}  // namespace pmc
