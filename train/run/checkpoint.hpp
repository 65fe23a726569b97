#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pmc/layers/vgg.hpp"
#include "pmc/train/model_file.hpp"

namespace pmc {

/// What a run learns from: fingerprints of the crops and of VGG, and where its first weights came from, if from a file.
struct RunInputs {
  std::string data, vgg, init;
  layers::Vgg vgg_network = layers::Vgg::vgg19;  ///< Fixed from the first step, and the weights once they are used.
};

/// How long the log's files were. Anything past that is of steps that will be taken again.
struct JournalMark {
  std::int64_t log_bytes = 0, event_bytes = 0;
  std::int64_t event_start = 0;  ///< The step in the name of that event file.
};

/// What a checkpoint holds beside its tensors and a model's metadata.
struct RunState {
  RunInputs inputs;
  JournalMark mark;
  Choices choices;
};

/// A copy on the host of a step's weights, moments and averages, so that training can go on while it is written.
class Snapshot {
 public:
  explicit Snapshot(const ParameterStore& weights);

  /// The key of an array that has a value that is not finite.
  std::optional<std::string> non_finite() const;

  void write_checkpoint(const std::filesystem::path& path, const ModelInfo& info, const RunState& state);
  void write_model(const std::filesystem::path& path, const ModelInfo& info);

 private:
  /// Brings the tensors into the files' layouts, which is left to the thread that writes.
  void arrange();

  std::vector<NamedTensor> tensors_;  ///< The model's, then the moments.
  std::size_t model_tensors_ = 0;
  std::vector<Parameter> unarranged_;  ///< For each tensor, until arrange().
  int threads_;
};

/// All that a run needs to go on exactly.
class Checkpoint {
 public:
  explicit Checkpoint(const std::filesystem::path& path);

  const Model& model() const { return model_; }
  const ModelInfo& info() const { return model_.info(); }
  const RunState& state() const { return state_; }

  /// Sets the weights that are `settled`, and for those `under_way` also the moments and averages that the store has.
  void restore(ParameterStore& weights, std::span<const std::string> settled,
               std::span<const std::string> under_way) const;
  /// Writes the model alone.
  void export_model(const std::filesystem::path& path) const;

 private:
  Model model_;
  RunState state_;
};

std::string to_json(const Choices& choices);
Choices parse_choices(const std::string& json);

}  // namespace pmc
