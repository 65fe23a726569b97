#include "pmc/engine/ops/building.hpp"

#include <algorithm>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {

void require(bool holds, std::string_view op, std::string_view rule, const std::vector<Tensor>& operands) {
  if (holds) return;
  std::string message = formatted("{}: {}, but it was given", op, rule);
  for (const Tensor& operand : operands) {
    message += formatted(" {} {}", name_of(operand.dtype()), to_string(operand.shape()));
  }
  const std::string& label = operands.front().graph().label();
  throw Error(label.empty() ? message : formatted("{} (in or after {})", message, label));
}

Graph& common_graph(std::string_view op, const std::vector<Tensor>& operands) {
  Graph& graph = operands.front().graph();
  for (const Tensor& operand : operands) {
    require(&operand.graph() == &graph, op, "its operands must be of one graph", operands);
  }
  return graph;
}

Graph& graph_of(std::string_view op, const std::vector<Tensor>& operands) {
  Graph& graph = common_graph(op, operands);
  for (const Tensor& operand : operands) {
    require(operand.dtype() == graph.compute(), op, "its operands must be of the compute type", operands);
  }
  return graph;
}

void require_alike(std::string_view op, const std::vector<Tensor>& operands) {
  const Tensor first = operands.front();
  const auto alike = [&](const Tensor& other) {
    return other.shape() == first.shape() && other.dtype() == first.dtype();
  };
  require(std::ranges::all_of(operands, alike), op, "its operands must have one shape and type", operands);
}

void require_activation(std::string_view op, const Activation& activation, Tensor x) {
  // Its derivative is found from the sign of its result.
  require(activation.slope >= 0, op, "a rectifier's slope must not be negative", {x});
}

}  // namespace pmc
