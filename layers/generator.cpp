#include "pmc/layers/generator.hpp"

#include <algorithm>
#include <array>

#include "pmc/layers/blocks.hpp"

namespace pmc::layers {
namespace {

constexpr int kBottleneckSize = 4;

/// Halves a map as a convolution, and doubles it as a transposed one.
ConvLayer resampling(int outputs, bool bias) {
  return {.outputs = outputs, .kernel = 4, .stride = 2, .padding = 1, .bias = bias};
}

Tensor doubling(const Scope& scope, const Config& config, Tensor x, int outputs, bool bias) {
  if (!config.smooth_generator) return conv_transposed(scope, x, resampling(outputs, bias));
  // A 3x3 convolution of the map with its pixels repeated, at a quarter of the cost. It cannot draw a checkerboard.
  x = conv_transposed(scope, x, {.outputs = outputs, .kernel = 3, .stride = 2, .padding = 0, .bias = bias});
  return average_pool(x, {.size = 2, .stride = 1});
}

/// As in photographs, fine detail is grey. The factor undoes the averaging of the last doubling.
Tensor with_smooth_colours(Tensor x) {
  return scale_detail(channel_affine(x, std::array{4.0F, 4.0F, 4.0F}, std::array{0.0F, 0.0F, 0.0F}), 1, 0);
}

}  // namespace

Tensor generator(const Scope& scope, const Config& config, Tensor condition, Tensor mask, Tensor z) {
  Tensor x = condition;
  std::vector<Tensor> skips;
  for (int level = 0; x.shape().h > kBottleneckSize; ++level) {
    const int width = std::min(config.width << level, config.max_width);
    // A bias in front of a norm would do nothing.
    x = conv(scope / "down" / level, inject(x, z, mask), resampling(width, level == 0));
    x = block(config.encoder_block, scope / "enc" / level, lrelu(level == 0 ? x : instance_norm(x)));
    skips.push_back(x);
  }
  for (int level = static_cast<int>(skips.size()) - 2; level >= 0; --level) {
    x = doubling(scope / "up" / level, config, x, channels(skips[level]), false);
    x = block(config.decoder_block, scope / "dec" / level, lrelu(instance_norm(x)));
    x = concat_channels({x, skips[level]});
  }
  x = doubling(scope / "out", config, x, 3, true);
  return activate(config.smooth_generator ? with_smooth_colours(x) : x, Activation::tanh());
}

}  // namespace pmc::layers
