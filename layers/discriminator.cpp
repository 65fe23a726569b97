#include "pmc/layers/discriminator.hpp"

namespace pmc::layers {

std::vector<Tensor> patch_layers(const Scope& scope, const PatchShape& shape, Tensor x) {
  const int late_kernel = shape.light ? 3 : 4;
  std::vector<Tensor> outputs;
  for (int n = 0; n <= shape.halvings; ++n) {
    const bool halves = n < shape.halvings, normed = n > 0 && !shape.light;
    x = conv(scope / "convs" / n, x,
             {.outputs = shape.width << n,
              .kernel = halves ? 4 : late_kernel,
              .stride = halves ? 2 : 1,
              .padding = shape.padding,
              .bias = !normed});
    x = outputs.emplace_back(lrelu(normed ? instance_norm(x) : x));
  }
  outputs.push_back(conv(scope / "out", x, {.outputs = 1, .kernel = late_kernel, .padding = shape.padding}));
  return outputs;
}

std::vector<Tensor> patch_discriminator(const Scope& scope, const Config& config, Tensor image) {
  return patch_layers(
      scope, {.width = config.width, .halvings = image.shape().h >= 256 ? 3 : 2, .light = config.light_discriminators},
      image);
}

Tensor standardised(Tensor image) {
  constexpr float kSharpening = 2.5F;
  return instance_norm(scale_detail(image, kSharpening, kSharpening));
}

Tensor feature_loss(Tensor pair, float weight) {
  const int n = pair.shape().n / 2;
  const Tensor wanted = detach(slice_batch(pair, 0, n)), found = slice_batch(pair, n, n);
  return absolute_loss(found, wanted, weight);
}

}  // namespace pmc::layers
