#include "pmc/train/run/starting_weights.hpp"

#include <algorithm>
#include <utility>

#include "pmc/kernels/format.hpp"
#include "pmc/layers/cascade.hpp"
#include "pmc/layers/vgg.hpp"
#include "pmc/train/parallel.hpp"

namespace pmc {
namespace {

/// The settings that decide which weights there are, and their shapes.
Settings shape_of(const Config& config) {
  return {.config = {.system = config.system,
                     .sizes = {config.size(1)},
                     .width = config.width,
                     .max_width = config.max_width,
                     .latent_dim = config.latent_dim,
                     .encoder_block = config.encoder_block,
                     .decoder_block = config.decoder_block,
                     .use_maps = config.use_maps,
                     .use_heights = config.use_heights,
                     .smooth_generator = config.smooth_generator,
                     .light_discriminators = config.light_discriminators}};
}

std::unique_ptr<VggFile> open_vgg(const std::filesystem::path& path, const Config& config) {
  if (!config.uses_vgg(config.stages())) return nullptr;
  if (!path.empty()) return std::make_unique<VggFile>(path);
  throw Error(
      formatted("{} the weights of VGG-16 or VGG-19: pass --vgg FILE (the README has the download), or train without "
                "that loss with --set lambda_vgg=0",
                config.is_baseline() ? "this baseline needs" : "stages above 64 pixels need"));
}

}  // namespace

StartingWeights::StartingWeights(const Settings& settings, const std::filesystem::path& vgg,
                                 const std::filesystem::path& init, RunFolder& run)
    : settings_(settings), init_origin_(init.empty() ? "" : (weakly_canonical(absolute(init)) / "").parent_path()) {
  if (run.finished()) return;
  vgg_ = open_vgg(vgg, settings.config);
  const std::unique_ptr<Checkpoint> resumed = run.checkpoint();
  if (!resumed) {
    if (!init.empty()) open_init(init);
    const int next = (init_.empty() ? 0 : init_.back().stage()) + 1;
    if (next <= settings.config.stages() && settings.epochs_of(next) == 0) {
      throw Error(
          formatted("stage {} has 0 epochs, so it needs a model to take its weights from; pass one with --init", next));
    }
    return;
  }

  const RunInputs& used = resumed->state().inputs;
  if (vgg_network() != used.vgg_network) {
    throw Error(formatted(
        "{}: this is VGG-{}, and {} was started with VGG-{}; give the same --vgg to resume it, or "
        "choose another --out",
        vgg.string(), std::to_underlying(vgg_network()), run.path().string(), std::to_underlying(used.vgg_network)));
  }
  if (inputs(resumed->info().stage).vgg != used.vgg) {
    throw Error(formatted("{}: these are not the weights that {} has trained with; give the same --vgg to resume it",
                          vgg.string(), run.path().string()));
  }
  if (!init.empty() && init_origin_ != used.init) {
    throw Error(formatted("{} was started {}; leave --init out to resume it, or choose another --out",
                          run.path().string(), used.init.empty() ? "without --init" : "from " + used.init));
  }
  init_origin_ = used.init;
  if (!used.init.empty() && resumed->info().stage < settings.config.stages())
    open_init(RunFolder::init_folder(run.path()));
}

void StartingWeights::open_init(const std::filesystem::path& path) {
  init_ = open_models(path);
  for (const Model& model : init_) {
    const std::string differences = describe_differences(shape_of(model.config()), shape_of(settings_.config));
    if (!differences.empty()) {
      throw Error(formatted("{} is a model of another shape ({})", model.file().path().string(), differences));
    }
    model.verify();
  }
}

RunInputs StartingWeights::inputs(int stage) const {
  const bool used_vgg = vgg_ && settings_.config.uses_vgg(stage);
  return {.vgg = used_vgg ? formatted("{:016x}", vgg_->fingerprint()) : "",
          .init = init_origin_,
          .vgg_network = vgg_network()};
}

// Every phase starts from the checkpoint, so an unbroken run takes the same path as a resumed one.
void StartingWeights::load(ParameterStore& weights, const Moment& first, const Checkpoint* checkpoint) const {
  std::vector<const Parameter*> fresh;
  std::vector<std::string> settled, under_way;
  for (const auto& [name, parameter] : weights.parameters()) {
    if (name.starts_with(layers::kVggPrefix)) {
      weights.set(name, vgg_->values(parameter));
      continue;
    }
    const bool current = layers::stage_of(name) == first.phase.stage;
    const bool has_trained = (current ? first.current : first.earlier).step > 1;
    if (checkpoint == nullptr || (current && !has_trained)) {
      fresh.push_back(&parameter);
    } else {
      (has_trained ? under_way : settled).push_back(name);
    }
  }
  if (checkpoint != nullptr) checkpoint->restore(weights, settled, under_way);
  parallel_for(fresh.size(), weights.threads(),
               [&](std::size_t index) { start(weights, *fresh[index], first.phase.stage); });
}

void StartingWeights::start(ParameterStore& weights, const Parameter& parameter, int stage) const {
  // The model of the stage itself has the earlier stages as they were when it trained on them.
  const auto model =
      std::ranges::find_if(init_, [&](const Model& each) { return each.stage() >= stage || &each == &init_.back(); });
  if (model != init_.end() && model->file().contains(parameter.name)) {
    model->load(weights, {{parameter.name, Slot::master, parameter.name}});
  } else {
    weights.initialize(parameter.name, settings_.seed);
  }
}

}  // namespace pmc
