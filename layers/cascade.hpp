#pragma once

#include <string>
#include <vector>

#include "pmc/engine/graph.hpp"
#include "pmc/layers/config.hpp"
#include "pmc/layers/vgg.hpp"

// The whole model. `crops` are CropPixels at the size of the last stage in use, and codes are [n, 1, 1, latent_dim].

namespace pmc::layers {

Tensor crops_input(Graph& graph, const std::string& name, int batch, int size);
/// Given in the wide type, and read in the compute type.
Tensor code_input(Graph& graph, const std::string& name, int batch, const Config& config);

/// The crops as one stage sees them.
struct StageView {
  int stage;
  Tensor real, mask, condition;
};

/// The image of `stage`, with every stage given the code z.
Tensor paint(const Config& config, int stage, Tensor crops, Tensor z);

/// The same, with each stage given its own encoder's mean for the real person. A baseline, which has no encoder, is
/// given no code.
Tensor rebuild(const Config& config, int stage, Tensor crops);

std::string generator_name(int stage);
/// The stage whose network has this weight, such as 2 for "d_img2.random.out.bias".
int stage_of(const std::string& parameter);

/// One weighted term. Those of one name are reported as their sum.
struct NamedLoss {
  std::string name;
  Tensor value;
};

/// Losses, and the networks that descend them.
struct Player {
  std::vector<NamedLoss> losses;
  std::vector<std::string> networks;
  std::vector<std::string> earlier_networks;  ///< The previous stage's, in a joint phase.
};

struct Objective {
  std::vector<Player> players;  ///< The generators with the encoders, then the discriminators.
  Tensor fakes;  ///< [2n, s, s, 3]: from the encoders' codes, then from z. A baseline has only the latter.
};

/// One training step's forward pass. `eps` draws from the encoders' posteriors, and z is the random code.
Objective objective(const Config& config, Phase phase, Tensor crops, Tensor eps, Tensor z, Vgg vgg = Vgg::vgg19);

}  // namespace pmc::layers
