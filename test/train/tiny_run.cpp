#include "pmc/test/train/tiny_run.hpp"

#include <cmath>
#include <numeric>
#include <sstream>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/test/support/scratch.hpp"
#include "pmc/train/data/demo.hpp"

namespace pmc::test {

const std::filesystem::path& tiny_data() {
  static const Scratch folder;
  if (std::filesystem::is_empty(folder.path()))
    write_demo_dataset(folder.path(), {.train_frames = 2, .val_frames = 1, .threads = 1});
  return folder.path();
}

TrainOptions tiny_options(const std::filesystem::path& out) {
  return {.settings = {.config = {.sizes = {16, 32, 64}, .width = 4, .max_width = 8}, .epochs = {1}},
          .out = out,
          .crops = {.threads = 1}};
}

void train(const TrainOptions& options, const TrainObserver& observer) {
  train(*make_cpu_device(1), Dataset::open(tiny_data()), options, observer);
}

std::vector<nlohmann::json> log_rows(const std::filesystem::path& run) {
  std::vector<nlohmann::json> rows;
  std::istringstream log(contents(run / "log.jsonl"));
  for (std::string line; std::getline(log, line);) rows.push_back(nlohmann::json::parse(line));
  return rows;
}

std::map<std::string, std::uint64_t> snapshot(const std::filesystem::path& folder) {
  std::map<std::string, std::uint64_t> hashes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) hashes[entry.path().lexically_relative(folder)] = stable_hash(contents(entry.path()));
  }
  return hashes;
}

std::map<std::string, std::uint64_t> models_of(const std::filesystem::path& run) {
  auto hashes = snapshot(run);
  std::erase_if(hashes, [](const auto& entry) { return !entry.first.starts_with("model-"); });
  return hashes;
}

void rewrite(const std::filesystem::path& file, const std::function<void(NamedTensor&, Metadata&)>& edit) {
  const SafetensorsFile old(file);
  Metadata metadata = old.metadata();
  std::vector<NamedTensor> tensors;
  for (const auto& [key, entry] : old.entries())
    edit(tensors.emplace_back(NamedTensor{key, entry.shape, old.floats(key, entry.shape)}), metadata);
  write_model_file(file, tensors, metadata);
}

void write_vgg_file(const std::filesystem::path& path, layers::Vgg network, std::uint64_t seed) {
  nlohmann::json header{{"__metadata__", {{"format", "pt"}}}};
  std::size_t end = 0;
  const auto declare = [&](const std::string& layer, const std::vector<std::size_t>& weight_shape) {
    for (const auto& [leaf, shape] : {std::pair{"weight", weight_shape}, {"bias", {weight_shape.front()}}}) {
      const std::size_t bytes = std::accumulate(shape.begin(), shape.end(), sizeof(float), std::multiplies());
      header[layer + "." + leaf] = {{"dtype", "F32"}, {"shape", shape}, {"data_offsets", {end, end + bytes}}};
      end += bytes;
    }
  };

  std::vector<float> features;
  std::size_t inputs = 3;
  const std::vector vgg16{0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28};
  const std::vector vgg19{0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34};
  for (const int module : network == layers::Vgg::vgg16 ? vgg16 : vgg19) {
    const std::size_t outputs = module < 5 ? 64 : module < 10 ? 128 : module < 17 ? 256 : 512, start = features.size();
    declare(formatted("features.{}", module), {outputs, inputs, 3, 3});
    features.resize(end / sizeof(float));
    Random(seed, "vgg", {start})
        .fill_normal(std::span(features).subspan(start), std::sqrt(2 / (9 * static_cast<float>(inputs))));
    inputs = outputs;
  }
  declare("pre_logits.fc1", {4096, 512, 7, 7});
  declare("pre_logits.fc2", {4096, 4096, 1, 1});
  declare("head.fc", {1000, 4096});

  const std::string text = header.dump();
  const std::uint64_t length = text.size();
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(text);
  file.write(std::as_bytes(std::span(features)));
  file.commit();
  std::filesystem::resize_file(path, sizeof length + length + end);
}

}  // namespace pmc::test
