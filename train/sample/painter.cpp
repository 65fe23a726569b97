#include "pmc/train/sample/painter.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "pmc/engine/ops.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/layers/cascade.hpp"

namespace pmc {
namespace {

/// One crop fills only part of a device that overlaps its tasks, and keeps a CPU's cores busy.
int batch_for(const Device& device, const PainterOptions& options) {
  if (options.batch > 0) return options.batch;
  return device.overlaps_tasks() ? 16 : 1;
}

Graph trace(const Config& config, int stage, const PainterOptions& options, int batch) {
  if (options.compute != DType::f32 && options.compute != DType::bf16) {
    throw Error(formatted("a model paints in fp32 or bf16, not in {}", name_of(options.compute)));
  }
  Graph graph(options.compute);
  const Tensor crops = layers::crops_input(graph, "crops", batch, config.size(stage));
  output("image", options.rebuild ? layers::rebuild(config, stage, crops)
                                  : layers::paint(config, stage, crops, layers::code_input(graph, "z", batch, config)));
  return graph;
}

std::uint8_t to_byte(float value) {
  return static_cast<std::uint8_t>(std::lrint(std::clamp(value, -1.0F, 1.0F) * 127.5F + 127.5F));
}

/// `values` has a pack for each pixel.
void to_pixels(std::span<const float> values, std::span<Rgb> pixels) {
  const float* value = values.data();
  for (Rgb& pixel : pixels) {
    if (std::isnan(value[0] + value[1] + value[2])) throw Error("the model paints NaN: its weights are damaged");
    pixel = {to_byte(value[0]), to_byte(value[1]), to_byte(value[2])};
    value += kPack;
  }
}

bool any_given(const PaintBuffers& buffers) {
  return !buffers.crops.empty() || !buffers.codes.empty() || !buffers.images.empty();
}

Bindings with_buffers(Bindings weights, const PaintBuffers& buffers) {
  if (!any_given(buffers)) return weights;
  weights["crops"] = std::as_writable_bytes(buffers.crops);
  weights["z"] = std::as_writable_bytes(buffers.codes);
  weights["image"] = std::as_writable_bytes(buffers.images);
  return weights;
}

Device& at_location(Device& device, const std::string& location) {
  if (device.location() == location) return device;
  throw Error(formatted("the model is loaded on {}, so {} cannot paint with it; load it there too", location,
                        device.location()));
}

}  // namespace

LoadedModel::LoadedModel(Device& device, const Model& model, const PainterOptions& options)
    : LoadedModel(device, model.config(), model.stage(), options,
                  [&](ParameterStore& weights) { model.load(weights, options.weights); }) {}

LoadedModel::LoadedModel(Device& device, const Config& config, int stage, const PainterOptions& options,
                         const std::function<void(ParameterStore&)>& load)
    : config_(config),
      stage_(stage),
      batch_(batch_for(device, options)),
      location_(device.location()),
      graph_(std::make_shared<Graph>(trace(config, stage, options, batch_))),
      weights_(std::make_shared<ParameterStore>(device, *graph_, load)) {
  device.synchronize();  // Other devices' queues do not wait for this one's uploads.
}

Painter::Painter(Device& device, LoadedModel model, const PaintBuffers& buffers)
    : model_(std::move(model)),
      has_buffers_(any_given(buffers)),
      codes_(model_.graph_->has("z") ? batch() * latent_dim() : 0),
      plan_(compile(*model_.graph_, at_location(device, model_.location_))),
      executable_(device, plan_, with_buffers(model_.weights_->bindings(), buffers)) {}

Painter::Painter(Device& device, const Model& model, const PainterOptions& options)
    : Painter(device, LoadedModel(device, model, options)) {}

Painter::Painter(Device& device, const Config& config, int stage, const PainterOptions& options,
                 const std::function<void(ParameterStore&)>& load)
    : Painter(device, LoadedModel(device, config, stage, options, load)) {}

void Painter::paint(std::span<const PaintJob> jobs, std::span<Rgb> pixels) {
  const std::size_t area = size() * size();
  if (pixels.size() != jobs.size() * area) {
    throw Error(formatted("{} jobs paint {} pixels, not {}", jobs.size(), jobs.size() * area, pixels.size()));
  }
  for (std::size_t first = 0; first < jobs.size(); first += batch()) {
    const std::size_t count = std::min<std::size_t>(jobs.size() - first, batch());
    start(jobs.subspan(first, count));
    to_pixels(painted(), pixels.subspan(first * area, count * area));
  }
}

std::vector<Image> Painter::paint(std::span<const PaintJob> jobs) {
  std::vector<Image> images;
  for (const std::span<const PaintJob> some : jobs | std::views::chunk(batch())) {
    start(some);
    images.append_range(finish(some.size()) | std::views::as_rvalue);
  }
  return images;
}

void Painter::start(std::span<const PaintJob> jobs) {
  if (has_buffers_) throw Error("a painter with buffers takes no jobs; fill the buffers and call run()");
  if (std::ssize(jobs) > batch()) throw Error(formatted("{} jobs do not fit a batch of {}", jobs.size(), batch()));
  const bool takes_codes = !codes_.empty();
  auto crops = executable_.input_bytes("crops").begin();
  auto codes = codes_.begin();
  for (const auto& [crop, code] : jobs) {
    if (std::ssize(crop) != size() * size() || (takes_codes && std::ssize(code) != latent_dim())) {
      throw Error(formatted("this model paints {} pixels from a code of {}, not {} from {}", size() * size(),
                            latent_dim(), crop.size(), code.size()));
    }
    crops = std::ranges::copy(std::as_bytes(crop), crops).out;
    if (takes_codes) codes = std::ranges::copy(code, codes).out;
  }
  if (takes_codes) executable_.set_input("z", codes_);
  executable_.run();
}

std::vector<Image> Painter::finish(std::size_t count) {
  std::span<const float> values = painted();
  std::vector<Image> images(std::min<std::size_t>(count, batch()), Image(size(), size()));
  for (Image& image : images) {
    to_pixels(values, image.pixels);
    values = values.subspan(image.pixels.size() * kPack);
  }
  return images;
}

void Painter::run() {
  if (!has_buffers_) throw Error("this painter was given no buffers to run on; call paint()");
  executable_.run();
}

std::span<const float> Painter::painted() {
  const std::span<const std::byte> bytes = executable_.state_bytes("image");
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

Model open_model(const std::filesystem::path& run_or_file, int stage) {
  const std::vector<Model> models = open_models(run_or_file);
  if (stage == 0) return models.back();
  if (const auto found = std::ranges::find(models, stage, &Model::stage); found != models.end()) return *found;
  const auto stages = models | std::views::transform(&Model::stage);
  throw Error(
      formatted("{} has no model of stage {}, only of stage {}", run_or_file.string(), stage, joined(stages, ", ")));
}

Code random_code(int latent_dim, std::uint64_t seed, std::uint64_t person, std::uint64_t index) {
  Code code(latent_dim);
  Random(seed, "code", {person, index}).fill_normal(code);
  return code;
}

}  // namespace pmc
