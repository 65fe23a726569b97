#include "pmc/train/eval/inception.hpp"

#include <array>

#include "pmc/engine/convert.hpp"
#include "pmc/engine/ops.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/layers/inception.hpp"
#include "pmc/train/bytes.hpp"
#include "pmc/train/data/crop_store.hpp"
#include "pmc/train/parallel.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using layers::kInceptionFeatures;
using layers::kInceptionSize;

/// Goes up whenever the same weights and pixels would give other features.
constexpr int kCacheVersion = 1;
constexpr std::size_t kInputFloats = std::size_t{kInceptionSize} * kInceptionSize * kPack;

/// On a CPU, enough for the 8x8 maps to repay reading their filters.
int batch_for(const Device& device) { return device.overlaps_tasks() ? 32 : 4; }

Graph trace(int batch) {
  Graph graph(DType::f32);
  const Tensor images = graph.input("images", {batch, kInceptionSize, kInceptionSize, 3}, DType::f32);
  output("features", layers::inception_features(images));
  return graph;
}

/// The two source pixels that an output lies between, and the second's weight.
struct Between {
  int first, second;
  float weight;
};

/// In float32, as PyTorch's `interpolate` without `align_corners`.
std::array<Between, kInceptionSize> places_along(int source_size) {
  std::array<Between, kInceptionSize> places{};
  const float step = static_cast<float>(source_size) / kInceptionSize;
  for (int i = 0; i < kInceptionSize; ++i) {
    const float place = std::max(step * (static_cast<float>(i) + 0.5F) - 0.5F, 0.0F);
    const int first = static_cast<int>(place);
    places[i] = {first, std::min(first + 1, source_size - 1), place - static_cast<float>(first)};
  }
  return places;
}

/// Fills the first three channels of each pack, in [-1, 1].
void resize_into(float* pack, const Image& image) {
  const auto columns = places_along(image.width);
  const auto mix = [](float a, float b, float weight) { return a + weight * (b - a); };
  for (const Between& y : places_along(image.height)) {
    const std::span<const Rgb> above = image.row(y.first), below = image.row(y.second);
    for (const Between& x : columns) {
      const auto value = [&](std::uint8_t Rgb::* colour) {
        return mix(mix(above[x.first].*colour, above[x.second].*colour, x.weight),
                   mix(below[x.first].*colour, below[x.second].*colour, x.weight), y.weight) *
                   (2.0F / 255) -
               1;
      };
      pack[0] = value(&Rgb::red);
      pack[1] = value(&Rgb::green);
      pack[2] = value(&Rgb::blue);
      pack += kPack;
    }
  }
}

Metadata checksum_of(const Features& features) {
  return {{"checksum", std::to_string(stable_hash(bytes_of(features.values)))}};
}

/// Nothing if the file is missing or damaged.
std::optional<Features> read_entry(const fs::path& path, std::int64_t rows) try {
  const SafetensorsFile file(path);
  Features features{kInceptionFeatures, file.floats("features", {rows, kInceptionFeatures})};
  if (file.metadata() != checksum_of(features)) return std::nullopt;
  return features;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

Inception::Inception(Device& device, const fs::path& weights, InceptionOptions options)
    : Inception(device, trace(batch_for(device)), weights, std::move(options)) {}

Inception::Inception(Device& device, Graph graph, const fs::path& weights, InceptionOptions options)
    : options_(std::move(options)),
      batch_(batch_for(device)),
      on_host_(device.is_host()),
      weights_(device, graph),
      origin_(load_inception(weights, weights_)),
      executable_(device, compile(std::move(graph), device), weights_.bindings()) {}

Features Inception::features(const ImageSet& images, const Advance& advance) {
  Features features{kInceptionFeatures};
  features.values.reserve(images.count * features.width);
  const auto stage = [&](std::size_t first) {
    auto* const input = reinterpret_cast<float*>(executable_.input_bytes("images").data());
    const std::size_t count = std::min(batch_, images.count - first);
    parallel_for(count, threads(), [&](std::size_t i) { resize_into(input + i * kInputFloats, images.at(first + i)); });
    return count;
  };
  for (std::size_t count = stage(0); count > 0;) {
    executable_.run();
    const std::size_t next_count = stage(features.rows() + count);  // While a GPU works.
    const std::vector<float> batch = executable_.read("features");
    features.values.insert(features.values.end(), batch.data(), batch.data() + count * features.width);
    if (advance) advance(count);
    count = next_count;
  }
  if (!all_finite(features.values)) {
    throw Error(origin_.file.string() + ": these weights give features that are not finite; download them again");
  }
  return features;
}

Features Inception::cached_features(const ImageSet& images, const Advance& advance) {
  if (!options_.cache_folder) return features(images, advance);
  std::vector<std::uint64_t> hashes(images.count);
  const auto hashed = [&](std::size_t index) {
    Image image = images.at(index);
    hashes[index] = stable_hash(bytes_of(image.pixels), image.width);
    return image;
  };
  const auto entry = [&] {
    return *options_.cache_folder / formatted("inception-{}-{}-{:016x}.features", kCacheVersion,
                                              on_host_ ? "cpu" : "gpu",
                                              stable_hash(bytes_of(hashes), origin_.fingerprint));
  };
  parallel_for(images.count, threads(), hashed);
  if (std::optional<Features> found = read_entry(entry(), static_cast<std::int64_t>(images.count))) {
    if (advance) advance(images.count);
    return std::move(*found);
  }
  make_cache_folder(*options_.cache_folder);
  // The images are hashed again as they are used, in case a file has changed meanwhile.
  Features computed = features({images.count, hashed}, advance);
  write_safetensors(entry(), {tensor_of("features", computed)}, checksum_of(computed));
  return computed;
}

TensorSource tensor_of(const std::string& name, const Features& features) {
  return {
      name, {static_cast<std::int64_t>(features.rows()), static_cast<std::int64_t>(features.width)}, features.values};
}

}  // namespace pmc
