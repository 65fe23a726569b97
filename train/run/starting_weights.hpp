#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "pmc/train/run/run_folder.hpp"
#include "pmc/train/run/schedule.hpp"
#include "pmc/train/run/vgg_file.hpp"

namespace pmc {

/// Where a phase's weights come from: the checkpoint, the VGG file, another run's models, or the seed.
class StartingWeights {
 public:
  /// Either path may be empty. Throws Error if a file is wrong, or is not the one that the run has trained with.
  StartingWeights(const Settings& settings, const std::filesystem::path& vgg, const std::filesystem::path& init,
                  RunFolder& run);

  std::span<const Model> init_models() const { return init_; }
  /// That of the file, or VGG-19 for a run that needs none.
  layers::Vgg vgg_network() const { return vgg_ ? vgg_->network() : layers::Vgg::vgg19; }
  /// Fills in the files that a run has used by this stage.
  RunInputs inputs(int stage) const;
  /// For the step of `first`, which follows the checkpoint's, if there is one.
  void load(ParameterStore& weights, const Moment& first, const Checkpoint* checkpoint) const;

 private:
  void open_init(const std::filesystem::path& path);
  void start(ParameterStore& weights, const Parameter& parameter, int stage) const;

  Settings settings_;
  std::unique_ptr<VggFile> vgg_;
  std::string init_origin_;
  std::vector<Model> init_;
};

}  // namespace pmc
