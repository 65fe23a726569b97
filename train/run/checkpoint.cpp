#include "pmc/train/run/checkpoint.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "pmc/engine/convert.hpp"
#include "pmc/train/parallel.hpp"

namespace pmc {
namespace {

constexpr std::array kSavedSlots{Slot::master, Slot::average, Slot::mean, Slot::variance};

bool is_moment(const std::string& key) {
  return key.starts_with(tensor_key("", Slot::mean)) || key.starts_with(tensor_key("", Slot::variance));
}

RunState read_state(const Model& model) {
  const SafetensorsFile& file = model.file();
  const Metadata& metadata = file.metadata();
  if (model.checksum().empty() || !metadata.contains("choices")) {
    throw Error(file.path().string() + ": this is a model and not a checkpoint, or it is damaged");
  }
  // A checkpoint that does not say is from when there was only VGG-19.
  const bool vgg16 = metadata.contains("vgg_layers") && metadata.at("vgg_layers") == "16";
  return {
      {metadata.at("data"), metadata.at("vgg"), metadata.at("init"), vgg16 ? layers::Vgg::vgg16 : layers::Vgg::vgg19},
      {metadata_number(file, "log_bytes"), metadata_number(file, "event_bytes"), metadata_number(file, "event_start")},
      parse_choices(metadata.at("choices"))};
}

}  // namespace

Snapshot::Snapshot(const ParameterStore& weights) : threads_(weights.threads()) {
  std::vector<Slot> slots;
  for (const Slot slot : kSavedSlots) {
    if (slot == Slot::mean) model_tensors_ = tensors_.size();
    for (const auto& [name, parameter] : weights.parameters()) {
      if (name.starts_with(layers::kVggPrefix) || !weights.has(name, slot)) continue;
      tensors_.push_back({tensor_key(name, slot), parameter.file_shape()});
      unarranged_.push_back(parameter);
      slots.push_back(slot);
    }
  }
  parallel_for(tensors_.size(), threads_, [&](std::size_t index) {
    tensors_[index].values = weights.stored(unarranged_[index].name, slots[index]);
  });
}

std::optional<std::string> Snapshot::non_finite() const {
  const auto found =
      std::ranges::find_if_not(tensors_, [](const NamedTensor& tensor) { return all_finite(tensor.values); });
  return found == tensors_.end() ? std::nullopt : std::optional(found->key);
}

void Snapshot::arrange() {
  parallel_for(unarranged_.size(), threads_, [&](std::size_t index) {
    tensors_[index].values = unarranged_[index].to_file(std::move(tensors_[index].values));
  });
  unarranged_.clear();
}

void Snapshot::write_checkpoint(const std::filesystem::path& path, const ModelInfo& info, const RunState& state) {
  arrange();
  Metadata metadata = info.to_metadata();
  metadata.insert({{"data", state.inputs.data},
                   {"vgg", state.inputs.vgg},
                   {"vgg_layers", std::to_string(std::to_underlying(state.inputs.vgg_network))},
                   {"init", state.inputs.init},
                   {"log_bytes", std::to_string(state.mark.log_bytes)},
                   {"event_bytes", std::to_string(state.mark.event_bytes)},
                   {"event_start", std::to_string(state.mark.event_start)},
                   {"choices", to_json(state.choices)}});
  write_model_file(path, tensors_, metadata);
}

void Snapshot::write_model(const std::filesystem::path& path, const ModelInfo& info) {
  arrange();
  write_model_file(path, std::span(tensors_).first(model_tensors_), info.to_metadata());
}

Checkpoint::Checkpoint(const std::filesystem::path& path) : model_(path), state_(read_state(model_)) {}

void Checkpoint::restore(ParameterStore& weights, std::span<const std::string> settled,
                         std::span<const std::string> under_way) const {
  std::vector<WantedTensor> wanted;
  for (const std::string& name : settled) wanted.push_back({name, Slot::master, name});
  for (const std::string& name : under_way) {
    for (const Slot slot : kSavedSlots) {
      if (weights.has(name, slot)) wanted.push_back({name, slot, tensor_key(name, slot)});
    }
  }
  model_.load(weights, std::move(wanted));
}

void Checkpoint::export_model(const std::filesystem::path& path) const {
  std::vector<NamedTensor> tensors;
  for (const auto& [key, entry] : model_.file().entries()) {
    if (!is_moment(key)) tensors.push_back({key, entry.shape, model_.values(key, entry.shape)});
  }
  write_model_file(path, tensors, info().to_metadata());
}

std::string to_json(const Choices& choices) { return nlohmann::json(choices).dump(); }

Choices parse_choices(const std::string& json) { return nlohmann::json::parse(json).get<Choices>(); }

}  // namespace pmc
