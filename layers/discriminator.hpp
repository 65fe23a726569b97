#pragma once

#include "pmc/layers/config.hpp"
#include "pmc/layers/scope.hpp"

namespace pmc::layers {

/// A PatchGAN's 4x4 convolutions: `halvings` of stride 2, one more of stride 1, and one that gives the scores.
struct PatchShape {
  int width;  ///< Of the first. It doubles with each.
  int halvings;
  int padding = 1;
  bool light = false;  ///< No norms, and 3x3 filters where the stride is 1.
};

/// The output of each layer. The last is the map of scores.
std::vector<Tensor> patch_layers(const Scope& scope, const PatchShape& shape, Tensor x);

/// The layers of an unconditional PatchGAN. The last is a map of scores [n, h, w, 1], each for one patch of the image.
std::vector<Tensor> patch_discriminator(const Scope& scope, const Config& config, Tensor image);

/// A picture for a light discriminator: sharpened, and at unit contrast. Having no norms, that would otherwise learn
/// nothing from dim scenes.
Tensor standardised(Tensor image);

/// Feature matching. `pair` is a layer's output for real images and then for their fakes, which alone get a gradient.
Tensor feature_loss(Tensor pair, float weight);

}  // namespace pmc::layers
