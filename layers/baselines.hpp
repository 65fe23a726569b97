#pragma once

#include "pmc/layers/cascade.hpp"
#include "pmc/layers/scope.hpp"

// The systems that the paper compares itself with, behind paint() and objective(). They have one stage and no encoder.
// docs/systems.md lists where they depart from their authors' code.

namespace pmc::layers {

/// z may be absent.
Tensor baseline_image(const Config& config, const StageView& view, Tensor z);
Objective baseline_objective(const Config& config, const StageView& view, Tensor z, Vgg vgg);

/// A baseline's network of this name. All of their weights start as pix2pix's do.
Scope baseline_scope(const StageView& view, const std::string& network);

/// A generator's image, and the losses of the discriminators that judge it.
struct Contest {
  Tensor fake;
  Player painters, critics;

  /// Adds both players' losses over the scores of the real images, followed by those of the fake ones.
  void judge(const std::string& kind, Tensor scores, Tensor (*loss)(Tensor x, float target, float weight));
};

/// A batch of the real images, then the fake ones, each behind the channels of `condition`.
Tensor conditioned_pair(Tensor condition, Tensor real, Tensor fake);

/// Wang et al. 2018. It takes no code.
Tensor pix2pixhd_image(const Config& config, const StageView& view);
Contest pix2pixhd_contest(const Config& config, const StageView& view);

/// Ouyang et al. 2018. z seeds the noise in the box, and the dropout.
Tensor ps_gan_image(const Config& config, const StageView& view, Tensor z);
Contest ps_gan_contest(const Config& config, const StageView& view, Tensor z);

}  // namespace pmc::layers
