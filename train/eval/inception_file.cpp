#include "pmc/train/eval/inception_file.hpp"

#include <cmath>

#include "pmc/engine/convert.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/engine/safetensors.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/layers/inception.hpp"
#include "pmc/train/bytes.hpp"

namespace pmc {
namespace {

constexpr double kNormEpsilon = 1e-3;
/// Of pytorch-fid's pt_inception-2015-12-05-6726825d.pth. The converter records its source's under this key.
constexpr auto kSourceKey = "source_sha256";
constexpr auto kPublishedSha256 = "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2";
constexpr int kPublishedClasses = 1008;

struct Folded {
  std::vector<float> filter, bias;
};

Folded fold(const SafetensorsFile& file, const std::string& unit, const std::vector<std::int64_t>& shape) {
  std::vector<float> filter = file.floats(unit + ".conv.weight", shape);
  const auto norm = [&](const std::string& leaf) { return file.floats(unit + ".bn." + leaf, {shape.front()}); };
  const std::vector<float> gain = norm("weight"), mean = norm("running_mean"), variance = norm("running_var");
  std::vector<float> bias = norm("bias");
  const std::size_t row = filter.size() / bias.size();
  for (std::size_t output = 0; output < bias.size(); ++output) {
    const double scale = gain[output] / std::sqrt(variance[output] + kNormEpsilon);
    bias[output] = static_cast<float>(bias[output] - scale * mean[output]);
    for (float& value : std::span(filter).subspan(output * row, row)) value = static_cast<float>(value * scale);
  }
  if (!all_finite(filter) || !all_finite(bias)) {
    throw Error(formatted("{}: the weights of {} are not finite", file.path().string(), unit));
  }
  return {std::move(filter), std::move(bias)};
}

InceptionOrigin origin_of(const SafetensorsFile& file) {
  const auto head = file.entries().find("fc.weight");
  const std::int64_t classes = head == file.entries().end() || head->second.shape.empty() ? 0 : head->second.shape[0];
  const auto source = file.metadata().find(kSourceKey);
  InceptionOrigin origin{.file = file.path()};
  if (classes != kPublishedClasses) {
    origin.description = classes == 0 ? "weights of unknown origin" : formatted("weights for {} classes", classes);
  } else if (source == file.metadata().end() || source->second != kPublishedSha256) {
    origin.description = "weights shaped like pytorch-fid's, but not converted from its file by convert_inception.py";
  } else {
    origin.description = "pytorch-fid's weights of 2015-12-05";
    origin.comparable = true;
  }
  return origin;
}

}  // namespace

InceptionOrigin load_inception(const std::filesystem::path& path, ParameterStore& weights) try {
  const SafetensorsFile file(path);
  InceptionOrigin origin = origin_of(file);
  for (const auto& [name, parameter] : weights.parameters()) {
    if (parameter.kind == Parameter::Kind::bias) continue;
    const std::string unit = name.substr(0, name.rfind('.'));
    const Folded folded = fold(file, unit.substr(layers::kInceptionPrefix.size()), parameter.file_shape());
    weights.set(name, folded.filter);
    weights.set(unit + ".bias", folded.bias);
    origin.fingerprint = stable_hash(bytes_of(folded.bias), stable_hash(bytes_of(folded.filter), origin.fingerprint));
  }
  return origin;
} catch (const Error& fault) {
  throw Error(formatted(
      "{}; --inception needs Inception-v3 in safetensors: download "
      "https://huggingface.co/timm/inception_v3.tv_in1k/resolve/main/model.safetensors, or convert a .pth file with "
      "bench/convert_inception.py",
      fault.what()));
}

}  // namespace pmc
