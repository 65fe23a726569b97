#include "pmc/train/model_file.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>
#include <utility>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/bytes.hpp"
#include "pmc/train/parallel.hpp"

namespace pmc {
namespace {

// The metadata has a checksum of each tensor, so that a reader checks only those that it reads, and one of itself.
constexpr auto kChecksum = "checksum";
constexpr std::string_view kTensorChecksum = "checksum.";

std::vector<std::string> checksums_of(std::span<const std::string_view> tensors) {
  std::vector<std::string> checksums;
  for (const std::uint64_t hash : stable_hashes(tensors)) checksums.push_back(formatted("{:016x}", hash));
  return checksums;
}

/// Groups of tensors of like size, which can be summed side by side. The largest come first.
template <class Item, class SizeOf>
std::vector<std::span<Item>> in_groups(std::vector<Item>& items, const SizeOf& size_of) {
  std::ranges::stable_sort(items, std::greater(), size_of);
  return {std::from_range, items | std::views::chunk(kHashLanes)};
}

void add_checksums(std::span<NamedTensor> tensors) {
  std::vector<NamedTensor*> unsummed;
  for (NamedTensor& tensor : tensors) {
    if (tensor.checksum.empty()) unsummed.push_back(&tensor);
  }
  for (const auto group : in_groups(unsummed, [](const NamedTensor* tensor) { return tensor->values.size(); })) {
    std::vector<std::string_view> bytes;
    for (const NamedTensor* tensor : group) bytes.push_back(bytes_of(tensor->values));
    for (const auto& [tensor, checksum] : std::views::zip(group, checksums_of(bytes))) tensor->checksum = checksum;
  }
}

std::string checksum_of(const Metadata& metadata) {
  std::uint64_t hash = 0;
  for (const auto& [key, value] : metadata) hash = key == kChecksum ? hash : stable_hash(value, stable_hash(key, hash));
  return formatted("{:016x}", hash);
}

[[noreturn]] void damaged(const SafetensorsFile& file, const std::string& part) {
  throw Error(formatted("{}: the file is damaged: {} does not match its checksum", file.path().string(), part));
}

ModelInfo read_info(const SafetensorsFile& file) {
  const std::string origin = file.path().string();
  const Metadata& metadata = file.metadata();
  if (!metadata.contains("pmc_format") || !metadata.contains("settings")) {
    throw Error(origin + ": this is not a model that pmc_train wrote");
  }
  if (const std::int64_t version = metadata_number(file, "pmc_format"); version > ModelInfo::kFormatVersion) {
    throw NewerFormat(formatted("{}: its format is version {}, and this program reads up to {}; upgrade pmc", origin,
                                version, ModelInfo::kFormatVersion));
  }
  if (metadata.contains(kChecksum) && metadata.at(kChecksum) != checksum_of(metadata)) damaged(file, "its metadata");
  const Settings settings = parse_settings(metadata.at("settings"), origin);
  const std::int64_t stage = metadata_number(file, "stage");
  if (stage < 1 || stage > settings.config.stages()) {
    throw Error(formatted("{}: the file is damaged: its settings have no stage {}", origin, stage));
  }
  return {settings, static_cast<int>(stage), metadata_number(file, "step"), metadata_number(file, "finished") != 0};
}

}  // namespace

Metadata ModelInfo::to_metadata() const {
  Metadata metadata{{"pmc_format", std::to_string(kFormatVersion)},
                    {"settings", to_json(settings)},
                    {"stage", std::to_string(stage)},
                    {"step", std::to_string(step)},
                    {"finished", finished ? "1" : "0"}};
  metadata.insert_range(notes);
  return metadata;
}

Model::Model(const std::filesystem::path& path) : file_(path), info_(read_info(file_)) {}

std::string Model::checksum() const {
  return file_.metadata().contains(kChecksum) ? file_.metadata().at(kChecksum) : "";
}

void Model::verify(std::span<const std::string> keys) const {
  std::vector<std::string_view> tensors;
  for (const std::string& key : keys) tensors.push_back(bytes_of(file_.entries().at(key).bytes));
  for (const auto& [key, found] : std::views::zip(keys, checksums_of(tensors))) {
    const auto expected = file_.metadata().find(std::string(kTensorChecksum) + key);
    if (expected != file_.metadata().end() && expected->second != found) damaged(file_, key);
  }
}

void Model::verify() const {
  std::vector<std::string> keys;
  for (const auto& [name, value] : file_.metadata()) {
    if (!name.starts_with(kTensorChecksum)) continue;
    const std::string& key = keys.emplace_back(name.substr(kTensorChecksum.size()));
    if (!file_.contains(key)) damaged(file_, key);
  }
  const auto size_of = [&](const std::string& key) { return file_.entries().at(key).bytes.size(); };
  for (const std::span<const std::string> group : in_groups(keys, size_of)) {
    verify(group);
    for (const std::string& key : group) file_.release(file_.entries().at(key));
  }
}

std::vector<float> Model::values(const std::string& key, const std::vector<std::int64_t>& shape) const {
  std::vector<float> found = file_.floats(key, shape);
  verify({&key, 1});
  return found;
}

void Model::load(ParameterStore& store, Weights weights) const {
  std::vector<WantedTensor> wanted;
  for (const auto& [name, parameter] : store.parameters()) {
    const std::string average = tensor_key(name, Slot::average);
    wanted.push_back({name, Slot::master, weights == Weights::average && file_.contains(average) ? average : name});
  }
  load(store, std::move(wanted));
}

void Model::load(ParameterStore& store, std::vector<WantedTensor> wanted) const {
  const auto shape_of = [&](const WantedTensor& tensor) {
    return store.parameters().at(tensor.parameter).file_shape();
  };
  for (const WantedTensor& tensor : wanted) file_.entry(tensor.key, shape_of(tensor));
  const auto groups =
      in_groups(wanted, [&](const WantedTensor& tensor) { return file_.entries().at(tensor.key).bytes.size(); });
  parallel_for(groups.size(), store.threads(), [&](std::size_t index) {
    verify(groups[index] | std::views::transform(&WantedTensor::key) | std::ranges::to<std::vector>());
    for (const WantedTensor& tensor : groups[index]) {
      file_.lend_floats(tensor.key, shape_of(tensor),
                        [&](std::span<const float> values) { store.set(tensor.parameter, values, tensor.slot); });
    }
  });
}

std::string tensor_key(const std::string& parameter, Slot slot) {
  return std::array{"", "rounded.", "adam_m.", "adam_v.", "average."}.at(std::to_underlying(slot)) + parameter;
}

void write_model_file(const std::filesystem::path& path, std::span<NamedTensor> tensors, Metadata metadata) {
  add_checksums(tensors);
  std::vector<TensorSource> sources;
  for (const NamedTensor& tensor : tensors) {
    metadata[std::string(kTensorChecksum) + tensor.key] = tensor.checksum;
    sources.push_back({tensor.key, tensor.shape, tensor.values});
  }
  metadata[kChecksum] = checksum_of(metadata);
  // The same tensors then give the same bytes, in whatever order they came.
  std::ranges::sort(sources, {}, &TensorSource::name);
  write_safetensors(path, sources, metadata, AtomicFile::Durability::synced);
}

std::filesystem::path model_path(const std::filesystem::path& run, int size) {
  return run / formatted("model-{}.safetensors", size);
}

std::vector<Model> open_models(const std::filesystem::path& run_or_file) {
  if (!std::filesystem::is_directory(run_or_file)) return {Model(run_or_file)};
  std::vector<Model> models;
  for (int size = Settings::kMinSize; size <= Settings::kMaxSize; size *= 2) {
    if (const auto path = model_path(run_or_file, size); std::filesystem::exists(path)) models.emplace_back(path);
  }
  if (models.empty()) {
    throw Error(formatted("{} holds no model-SIZE.safetensors; give the --out folder of pmc_train, or a model file",
                          run_or_file.string()));
  }
  return models;
}

std::int64_t metadata_number(const SafetensorsFile& file, const std::string& key) {
  if (const auto found = file.metadata().find(key); found != file.metadata().end()) {
    std::int64_t number = 0;
    const char* const end = found->second.data() + found->second.size();
    const auto [stop, fault] = std::from_chars(found->second.data(), end, number);
    if (fault == std::errc() && stop == end && number >= 0) return number;
  }
  throw Error(formatted("{}: the file is damaged: its metadata has no number \"{}\"", file.path().string(), key));
}

}  // namespace pmc
