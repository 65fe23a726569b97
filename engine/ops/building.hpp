#pragma once

#include <string_view>
#include <vector>

#include "pmc/engine/backward.hpp"
#include "pmc/engine/ops.hpp"

// What the files of this folder share. Each function of ops.hpp checks its operands, and adds its kernel to the graph
// together with the kernel's GradientRule.

namespace pmc {

/// Unless `holds`, throws Error with the op's name, the rule that was broken and the operands' types and shapes.
void require(bool holds, std::string_view op, std::string_view rule, const std::vector<Tensor>& operands);
/// The graph that all the operands must be of.
Graph& common_graph(std::string_view op, const std::vector<Tensor>& operands);
/// The same, for operands that must all be of the compute type.
Graph& graph_of(std::string_view op, const std::vector<Tensor>& operands);
void require_alike(std::string_view op, const std::vector<Tensor>& operands);
void require_activation(std::string_view op, const Activation& activation, Tensor x);

/// [n, 1, 1, c]: the scaled sum of x times a mask, which may be absent and is as for apply_mask.
Tensor sum_over_pixels(Tensor x, Tensor mask, float scale);

}  // namespace pmc
