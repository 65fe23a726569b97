#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pmc {

enum class Block : std::uint8_t { none, residual, msrb, carb };

/// PMC-GANs, or a baseline of one stage. See docs/systems.md.
enum class System : std::uint8_t { pmc, pix2pixhd, ps_gan };

/// The networks' shapes and the objective. The defaults are the paper's. See docs/model.md.
struct Config {
  System system = System::pmc;
  std::vector<int> sizes{64, 128, 256};  ///< Each stage's, in pixels.
  int width = 64;
  int max_width = 256;
  int latent_dim = 16;
  Block encoder_block = Block::msrb;
  Block decoder_block = Block::carb;
  bool use_maps = true;
  bool use_heights = false;  ///< Whether the networks are told how high in the crop each of the person's pixels is.
  bool smooth_generator = false;
  bool use_img_discriminator = true;
  bool use_ped_discriminator = true;
  bool light_discriminators = false;
  bool copy_background = false;  ///< Whether a stage's image is the given one outside the mask.
  double lambda_l1 = 10;
  double lambda_features = 0;
  double lambda_latent = 0.5;
  double lambda_kl = 0.01;
  double lambda_vgg = 1;
  double learning_rate = 2e-4;
  double previous_stage_factor = 0.01;

  int stages() const { return static_cast<int>(sizes.size()); }
  /// Stages count from 1.
  int size(int stage) const { return sizes.at(stage - 1); }
  bool is_baseline() const { return system != System::pmc; }
  bool uses_vgg(int stage) const { return (size(stage) > 64 || is_baseline()) && lambda_vgg != 0; }

  bool operator==(const Config&) const = default;
};

/// Which weights train: those of `stage` and, if `joint`, those of the stage before it.
struct Phase {
  int stage = 1;
  bool joint = false;

  bool trains(int other) const { return other == stage || (joint && other == stage - 1); }
  std::string name() const { return std::to_string(stage) + (joint ? " joint" : ""); }

  bool operator==(const Phase&) const = default;
};

}  // namespace pmc
