#include "pmc/layers/cascade.hpp"

#include <array>

#include "pmc/kernels/format.hpp"
#include "pmc/layers/baselines.hpp"
#include "pmc/layers/discriminator.hpp"
#include "pmc/layers/encoder.hpp"
#include "pmc/layers/generator.hpp"

namespace pmc::layers {
namespace {

std::string encoder_name(int stage) { return formatted("e{}", stage); }

/// For stages 1 to `last`. Each condition holds the batch `copies` times.
std::vector<StageView> views_of(const Config& config, int last, Tensor crops, int copies) {
  Graph& graph = crops.graph();
  const int n = crops.shape().n;
  std::vector<StageView> views;
  for (int stage = 1; stage <= last; ++stage) {
    const int s = config.size(stage);
    const StageView view{stage, graph.temporary({n, s, s, 3}), graph.temporary({n, s, s, 1}),
                         graph.temporary({copies * n, s, s, kernels::condition_planes(config.use_maps)})};
    graph.set_label(formatted("condition{}", stage));
    graph.add(kernels::Condition{crops, view.real, view.mask, view.condition, config.use_maps});
    views.push_back(view);
  }
  return views;
}

/// Convolutions are slow to learn from a mask alone where the head and the legs go.
Tensor with_heights(const Config& config, Tensor x, const StageView& view) {
  return config.use_heights ? concat_channels({x, height_bands(view.mask, x.shape().n)}) : x;
}

Posterior encode(const Scope& scope, const Config& config, Tensor image, const StageView& view) {
  return encoder(scope, config, with_heights(config, apply_mask(image, view.mask), view));
}

Posterior encode_real(const Config& config, const StageView& view) {
  return encode({view.real.graph(), encoder_name(view.stage)}, config, view.real, view);
}

/// `image` inside the mask and the real crop outside it. `image` may hold the batch several times.
Tensor over_background(Tensor image, const StageView& view) {
  const Tensor outside = channel_affine(view.mask, std::array{-1.0F}, std::array{1.0F});
  const std::vector backgrounds(image.shape().n / view.real.shape().n, apply_mask(view.real, outside));
  return apply_mask(image, view.mask) + concat_batch(backgrounds);
}

struct Generated {
  Tensor drawn;  ///< All that the generator gave.
  Tensor image;  ///< What is shown: with copy_background, only its person.
};

Generated generate(const Config& config, const std::vector<StageView>& views, const std::vector<Tensor>& codes) {
  Tensor drawn, image;
  for (const StageView& view : views) {
    const Scope scope(view.real.graph(), generator_name(view.stage), {.factor = 0.02F, .per_fan_in = false});
    const Tensor x = image ? concat_channels({view.condition, upsample_nearest(image)}) : view.condition;
    drawn = generator(scope, config, with_heights(config, x, view), view.mask, codes[view.stage - 1]);
    image = config.copy_background ? over_background(drawn, view) : drawn;
  }
  return {drawn, image};
}

/// Adds the contest over one kind of picture, "img" or "ped". Each branch of the step has a discriminator of its own.
/// The signs of `noise` decide how what light ones see is shifted.
void add_contest(const Config& config, const StageView& view, const std::string& kind, Tensor encoded, Tensor random,
                 Tensor noise, Player& painters, Player& critics) {
  const int n = view.real.shape().n;
  const auto shown = [&](Tensor image, int stream) {
    if (config.light_discriminators) image = standardised(image);
    if (kind == "ped") image = apply_mask(image, view.mask);
    // A discriminator soon knows a few hundred crops by heart, unless they move.
    return config.light_discriminators ? random_shift(image, image.shape().h / 8, noise, stream) : image;
  };
  const std::string network = formatted("d_{}{}", kind, view.stage);
  critics.networks.push_back(network);
  for (const auto& [branch, fake, stream] : {std::tuple{"encoded", encoded, 0}, std::tuple{"random", random, 1}}) {
    // One forward pass serves both players: each differentiates its own losses for its own weights.
    const Scope scope = Scope(fake.graph(), network) / branch;
    const Tensor pair = concat_batch({shown(view.real, stream), shown(fake, stream)});
    const std::vector<Tensor> layers = patch_discriminator(scope, config, with_heights(config, pair, view));
    const Tensor on_real = slice_batch(layers.back(), 0, n), on_fake = slice_batch(layers.back(), n, n);
    painters.losses.push_back({"g_" + kind, squared_loss(on_fake, 1)});
    critics.losses.push_back({"d_" + kind, squared_loss(on_real, 1)});
    critics.losses.push_back({"d_" + kind, squared_loss(on_fake, 0)});
    // Only the encoded branch is meant to look like this very person.
    if (config.lambda_features == 0 || fake.id() != encoded.id()) continue;
    const std::span hidden = std::span(layers).first(layers.size() - 1);
    const auto weight = static_cast<float>(config.lambda_features / static_cast<double>(hidden.size()));
    for (const Tensor& features : hidden) painters.losses.push_back({"features", feature_loss(features, weight)});
  }
}

}  // namespace

Tensor crops_input(Graph& graph, const std::string& name, int batch, int size) {
  return graph.input(name, {batch, size, size, sizeof(CropPixel)}, DType::u8);
}

Tensor code_input(Graph& graph, const std::string& name, int batch, const Config& config) {
  graph.set_label(name);
  return cast(graph.input(name, {batch, 1, 1, config.latent_dim}, graph.wide()), graph.compute());
}

Tensor paint(const Config& config, int stage, Tensor crops, Tensor z) {
  if (config.is_baseline()) return baseline_image(config, views_of(config, stage, crops, 1).front(), z);
  return generate(config, views_of(config, stage, crops, 1), std::vector(stage, z)).image;
}

Tensor rebuild(const Config& config, int stage, Tensor crops) {
  if (config.is_baseline()) return paint(config, stage, crops, {});
  const std::vector<StageView> views = views_of(config, stage, crops, 1);
  std::vector<Tensor> codes;
  codes.reserve(views.size());
  for (const StageView& view : views) codes.push_back(encode_real(config, view).mean);
  return generate(config, views, codes).image;
}

std::string generator_name(int stage) { return formatted("g{}", stage); }

int stage_of(const std::string& parameter) { return std::stoi(parameter.substr(parameter.find_first_of("123456789"))); }

Objective objective(const Config& config, Phase phase, Tensor crops, Tensor eps, Tensor z, Vgg vgg) {
  if (config.is_baseline()) return baseline_objective(config, views_of(config, phase.stage, crops, 1).front(), z, vgg);
  Graph& graph = crops.graph();
  const int n = crops.shape().n;
  const std::vector<StageView> views = views_of(config, phase.stage, crops, 2);
  const StageView& last = views.back();
  Player painters, critics;

  // Both branches share the crop, so they are one pass of twice the batch: the encoders' codes, then z.
  std::vector<Tensor> codes;
  for (const StageView& view : views) {
    const auto [mean, log_variance] = encode_real(config, view);
    codes.push_back(concat_batch({sample_gaussian(mean, log_variance, eps), z}));
    if (!phase.trains(view.stage)) continue;
    painters.losses.push_back({"kl", kl_loss(mean, log_variance, static_cast<float>(config.lambda_kl))});
    auto& networks = view.stage == phase.stage ? painters.networks : painters.earlier_networks;
    networks = {generator_name(view.stage), encoder_name(view.stage)};
  }
  const auto [drawn, fakes] = generate(config, views, codes);
  const Tensor encoded = slice_batch(fakes, 0, n), random = slice_batch(fakes, n, n);
  // L1 judges the drawn background too, shown or not: docs/recipe.md has the trial of L1 on the person alone.
  const Tensor rebuilt = config.copy_background ? slice_batch(drawn, 0, n) : encoded;
  painters.losses.push_back({"l1", absolute_loss(rebuilt, last.real, static_cast<float>(config.lambda_l1))});

  if (config.lambda_latent != 0) {
    // If this loss trained the encoder too, it and the generator would agree on hiding z in noise.
    const Tensor recovered = encode(Scope(graph, encoder_name(phase.stage)).frozen(), config, random, last).mean;
    painters.losses.push_back({"latent", absolute_loss(recovered, z, static_cast<float>(config.lambda_latent))});
  }

  if (config.uses_vgg(phase.stage)) {
    for (const Tensor& term : vgg_losses(vgg, encoded, last.real, static_cast<float>(config.lambda_vgg))) {
      painters.losses.push_back({"vgg", term});
    }
  }
  if (config.use_img_discriminator) add_contest(config, last, "img", encoded, random, eps, painters, critics);
  if (config.use_ped_discriminator) add_contest(config, last, "ped", encoded, random, eps, painters, critics);
  return {{painters, critics}, fakes};
}

}  // namespace pmc::layers
