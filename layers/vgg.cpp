#include "pmc/layers/vgg.hpp"

#include <array>
#include <numbers>
#include <ranges>

#include "pmc/engine/safetensors.hpp"
#include "pmc/layers/scope.hpp"

namespace pmc::layers {
namespace {

struct Level {
  int width, vgg16_convolutions, vgg19_convolutions;
  float loss_weight;
};
// The last level stops at its tap.
constexpr std::array<Level, 5> kLevels{
    {{64, 2, 2, 1.0F / 32}, {128, 2, 2, 1.0F / 16}, {256, 3, 4, 1.0F / 8}, {512, 3, 4, 1.0F / 4}, {512, 1, 1, 1}}};

Tensor normalise_for_imagenet(Tensor image) {
  constexpr std::array kMean{0.485F, 0.456F, 0.406F}, kDeviation{0.229F, 0.224F, 0.225F};
  std::array<float, 3> scale{}, shift{};
  for (std::size_t c = 0; c < scale.size(); ++c) {
    scale[c] = 0.5F / kDeviation[c];
    shift[c] = (0.5F - kMean[c]) / kDeviation[c];
  }
  return channel_affine(image, scale, shift);
}

/// The first activation of each level.
std::vector<Tensor> taps(Vgg network, Tensor image, bool normalises) {
  // Only benchmarks draw these weights. He's deviation keeps their activations of a realistic size.
  const Scope features(image.graph(), std::string(kVggPrefix) + "features", {.factor = std::numbers::sqrt2_v<float>});
  Tensor x = normalises ? normalise_for_imagenet(image) : image;
  std::vector<Tensor> found;
  int module = 0;  // torchvision numbers the ReLUs and the pools too.
  for (const Level& level : kLevels) {
    if (!found.empty()) x = max_pool(x), ++module;
    const int convolutions = network == Vgg::vgg16 ? level.vgg16_convolutions : level.vgg19_convolutions;
    for (int i = 0; i < convolutions; ++i, module += 2) {
      x = activate(conv(features / module, x, {.outputs = level.width, .kernel = 3}), Activation::relu());
      if (i == 0) found.push_back(x);
    }
  }
  return found;
}

}  // namespace

Vgg recognise_vgg(const SafetensorsFile& file, std::string_view prefix) {
  // They agree up to module 15. Module 17 is VGG-16's conv4_1, and a ReLU in VGG-19.
  return file.contains(std::string(prefix) + "features.17.weight") ? Vgg::vgg16 : Vgg::vgg19;
}

std::vector<Tensor> vgg_losses(Vgg network, Tensor fake, Tensor real, float weight, bool normalises) {
  // Two passes and not one of twice the batch: the real one waits for nothing, and keeps nothing for a backward pass.
  const std::vector<Tensor> wanted = taps(network, real, normalises), found = taps(network, fake, normalises);
  std::vector<Tensor> losses;
  losses.reserve(kLevels.size());
  for (const auto& [level, of_fake, of_real] : std::views::zip(kLevels, found, wanted))
    losses.push_back(absolute_loss(of_fake, of_real, weight * level.loss_weight));
  return losses;
}

}  // namespace pmc::layers
