#pragma once

#include <cmath>

#include "pmc/kernels/ops/epilogue.hpp"
#include "pmc/kernels/ops/formula.hpp"

namespace pmc::kernels {

/// y = epilogue(x). The operands are of the compute type, or all wide.
struct Pointwise {
  static constexpr auto kName = "pointwise";
  View x, y;
  Epilogue epilogue;

  Operands operands() { return {.reads = {&x, &epilogue.bias, &epilogue.addend, &epilogue.gate}, .writes = {&y}}; }
  bool operator==(const Pointwise&) const = default;
};

/// y = x, where each is wide or of the compute type. Without x, y = 0.
struct Copy {
  static constexpr auto kName = "copy";
  View x, y;

  Operands operands() { return {.reads = {&x}, .writes = {&y}}; }
  bool operator==(const Copy&) const = default;
};

/// Where `mask` holds the value for a pixel of a map that is `height` high: the mask repeats along a larger batch, and
/// is subsampled for a smaller map. Only its first channel counts.
PMC_HOST_DEVICE inline std::int64_t mask_pixel(const View& mask, int height, int image, int row, int column) {
  const int step = mask.h / height;
  return mask.pixel(image % mask.n, row * step, column * step);
}

/// y = scale * x * mask, where the mask is optional and an x of [n, 1, 1, c] is spread over y's pixels.
/// Spreading a latent code under a mask is masked latent injection; PixelSum is its gradient.
struct Multiply {
  static constexpr auto kName = "multiply";
  View x, mask, y;
  float scale = 1;

  Operands operands() { return {.reads = {&x, &mask}, .writes = {&y}}; }
  bool operator==(const Multiply&) const = default;
};

/// y = x * scale[channel] + shift[channel], for tensors of one pack.
struct ChannelAffine {
  static constexpr auto kName = "channel_affine";
  View x, y;
  float scale[kPack] = {};
  float shift[kPack] = {};

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    const PackOf<Real> values = load(x, at.pixel, 0);
    return make_pack([&](int i) { return values[i] * scale[i] + shift[i]; });
  }
  Operands operands() { return {.reads = {&x}, .writes = {&y}}; }
  bool operator==(const ChannelAffine&) const = default;
};

/// y = scale * noise * exp(log_variance / 2) * factor + mean, where factor and mean are optional.
/// With the mean, that draws from a Gaussian. With the draw's gradient as factor and `scale` 0.5, it is the gradient of
/// the log-variance.
struct ScaleNoise {
  static constexpr auto kName = "scale_noise";
  View noise, log_variance, factor, mean, y;
  float scale = 1;

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    const auto read = [&](const View& view, Real absent) {
      return view ? load(view, at.pixel, at.channel) : make_pack([=](int) { return absent; });
    };
    const PackOf<Real> noises = read(noise, 0), logs = read(log_variance, 0), factors = read(factor, 1),
                       means = read(mean, 0);
    return make_pack([&](int i) { return scale * noises[i] * std::exp(logs[i] / 2) * factors[i] + means[i]; });
  }
  Operands operands() { return {.reads = {&noise, &log_variance, &factor, &mean}, .writes = {&y}}; }
  bool operator==(const ScaleNoise&) const = default;
};

/// One step of a moving average: average += (x - average) * rate. All are wide.
struct Blend {
  static constexpr auto kName = "blend";
  View x, average;
  View rate;  ///< [1, 1, 1, 8], of which the first counts.

  Operands operands() { return {.reads = {&x, &rate}, .updates = {&average}}; }
  bool operator==(const Blend&) const = default;
};

}  // namespace pmc::kernels
