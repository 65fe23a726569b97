#pragma once

#include <vector>

#include "pmc/engine/graph.hpp"

namespace pmc {

/// Adds nodes that compute the gradient of the sum of `losses` for each of `targets`, and returns those gradients: an
/// absent one where the losses do not depend on the target.
///
/// Only work that leads to a target is built, so a frozen network costs no weight gradients, and one forward pass can
/// serve several calls. A gradient that reaches only part of a batch is carried back for that part alone.
///
/// Each loss is the result of a loss op. Throws Error if the way to a target leads through something that has no
/// gradient, such as a mask, another loss or a gradient: there are no second derivatives.
std::vector<Tensor> gradients(const std::vector<Tensor>& losses, const std::vector<Tensor>& targets);

}  // namespace pmc
