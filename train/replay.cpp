#include "pmc/train/replay.hpp"

#include <cstring>
#include <deque>
#include <nlohmann/json.hpp>

#include "pmc/engine/safetensors.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/model_file.hpp"
#include "pmc/train/step.hpp"

namespace pmc {
namespace {

struct Job {
  StepOptions options;
  int steps = 0;
};

Job read_job(const SafetensorsFile& file) {
  const std::string origin = file.path().string();
  try {
    const nlohmann::json fields = nlohmann::json::parse(file.metadata().at("job"));
    const Config config = parse_settings(fields.at("config").dump(), origin).config;
    const int stage = fields.at("stage");
    if (stage < 1 || stage > config.stages()) throw Error(formatted("{}: there is no stage {}", origin, stage));
    return {{.config = config,
             .phase = {stage, fields.at("joint")},
             .batch = static_cast<int>(file.entries().at("step0.z").shape.at(0)),
             .vgg = layers::recognise_vgg(file, layers::kVggPrefix),
             .keep_fakes = true},
            fields.at("steps")};
  } catch (const Error&) {
    throw;
  } catch (const std::exception& fault) {
    throw Error(formatted("{}: this is not a replay case ({})", origin, fault.what()));
  }
}

template <class T>
std::vector<T> integers(const SafetensorsFile& file, const std::string& name, const std::string& dtype,
                        const std::vector<std::int64_t>& shape) {
  const SafetensorsFile::Entry& entry = file.entry(name, shape);
  if (entry.dtype != dtype) throw Error(formatted("{}: {} must be of type {}", file.path().string(), name, dtype));
  std::vector<T> values(entry.bytes.size() / sizeof(T));
  std::memcpy(values.data(), entry.bytes.data(), entry.bytes.size());
  return values;
}

void set_inputs(Step& step, const SafetensorsFile& file, const std::string& prefix) {
  const StepOptions& options = step.options();
  const std::int64_t n = options.batch, size = options.config.size(options.phase.stage);
  const auto image = integers<std::uint8_t>(file, prefix + "image", "U8", {n, size, size, 3});
  const auto labels = integers<std::uint8_t>(file, prefix + "labels", "U8", {n, size, size});
  const auto mask = integers<std::uint8_t>(file, prefix + "mask", "U8", {n, size, size});
  const auto instances = integers<std::int32_t>(file, prefix + "instances", "I32", {n, size, size});
  std::size_t i = 0;
  for (int index = 0; index < n; ++index) {
    std::map<std::int32_t, std::size_t> numbers;
    for (CropPixel& pixel : step.crop(index)) {
      const std::size_t number = numbers.emplace(instances[i], numbers.size()).first->second & CropPixel::kInstanceBits;
      pixel = {image[3 * i], image[3 * i + 1], image[3 * i + 2], labels[i],
               static_cast<std::uint16_t>(number | (mask[i] != 0 ? CropPixel::kPersonBit : 0U))};
      ++i;
    }
  }
  const std::vector<std::int64_t> codes{n, options.config.latent_dim};
  step.set_noise(file.floats(prefix + "eps", codes), file.floats(prefix + "z", codes));
}

/// From [n, s, s, 3] to [n, 3, s, s].
std::vector<float> to_planes(const std::vector<float>& pixels, std::size_t area) {
  std::vector<float> planes(pixels.size());
  for (std::size_t i = 0; i < pixels.size(); ++i) planes[(i / 3 / area * 3 + i % 3) * area + i / 3 % area] = pixels[i];
  return planes;
}

}  // namespace

void replay(Device& device, DType compute, const std::filesystem::path& case_file,
            const std::filesystem::path& result_file) {
  const SafetensorsFile file(case_file);
  Job job = read_job(file);
  job.options.compute = compute;
  Step step(device, job.options, [&](ParameterStore& weights) {
    for (const auto& [name, parameter] : weights.parameters())
      weights.set(name, file.floats(name, parameter.file_shape()));
  });

  const Config& config = job.options.config;
  const std::int64_t size = config.size(job.options.phase.stage);
  std::deque<std::vector<float>> kept;
  std::vector<TensorSource> results;
  for (int k = 0; k < job.steps; ++k) {
    const std::string prefix = formatted("step{}.", k);
    const auto keep = [&](const std::string& name, std::vector<std::int64_t> shape, std::vector<float> values) {
      results.push_back({prefix + name, std::move(shape), kept.emplace_back(std::move(values))});
    };
    set_inputs(step, file, prefix);
    step.clear_losses();
    step.run({config.learning_rate, k + 1}, {config.learning_rate * config.previous_stage_factor, k + 1});
    for (const auto& [name, value] : step.losses()) keep("loss." + name, {}, {static_cast<float>(value)});
    const std::vector<float> fakes = step.fakes();
    keep("fakes", {std::ssize(fakes) / (3 * size * size), 3, size, size}, to_planes(fakes, size * size));
    for (const auto& [name, parameter] : step.weights().parameters()) {
      if (!step.weights().trains(name)) continue;
      keep("weight." + name, parameter.file_shape(), step.weights().get(name));
      keep(tensor_key(name, Slot::mean), parameter.file_shape(), step.weights().get(name, Slot::mean));
    }
  }
  write_safetensors(result_file, results);
}

}  // namespace pmc
