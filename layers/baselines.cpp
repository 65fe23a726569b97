#include "pmc/layers/baselines.hpp"

#include "pmc/layers/vgg.hpp"

namespace pmc::layers {

Tensor baseline_image(const Config& config, const StageView& view, Tensor z) {
  return config.system == System::ps_gan ? ps_gan_image(config, view, z) : pix2pixhd_image(config, view);
}

Objective baseline_objective(const Config& config, const StageView& view, Tensor z, Vgg vgg) {
  auto [fake, painters, critics] =
      config.system == System::ps_gan ? ps_gan_contest(config, view, z) : pix2pixhd_contest(config, view);
  painters.networks = {generator_name(view.stage)};
  if (config.lambda_l1 != 0) {
    painters.losses.push_back({"l1", absolute_loss(fake, view.real, static_cast<float>(config.lambda_l1))});
  }
  if (config.uses_vgg(view.stage)) {
    // pix2pixHD's weight of 10 goes with images that are not normalised.
    for (const Tensor& term : vgg_losses(vgg, fake, view.real, static_cast<float>(config.lambda_vgg), false)) {
      painters.losses.push_back({"vgg", term});
    }
  }
  return {{painters, critics}, fake};
}

Scope baseline_scope(const StageView& view, const std::string& network) {
  return {view.real.graph(), network, {.factor = 0.02F, .per_fan_in = false}};
}

void Contest::judge(const std::string& kind, Tensor scores, Tensor (*loss)(Tensor, float, float)) {
  const int n = fake.shape().n;
  const Tensor on_real = slice_batch(scores, 0, n), on_fake = slice_batch(scores, n, n);
  painters.losses.push_back({"g_" + kind, loss(on_fake, 1, 1)});
  critics.losses.push_back({"d_" + kind, loss(on_real, 1, 0.5F)});
  critics.losses.push_back({"d_" + kind, loss(on_fake, 0, 0.5F)});
}

Tensor conditioned_pair(Tensor condition, Tensor real, Tensor fake) {
  return concat_batch({concat_channels({condition, real}), concat_channels({condition, fake})});
}

}  // namespace pmc::layers
