// The ops that change what outlives a run. No gradient flows through them.

#include "pmc/engine/ops/building.hpp"

namespace pmc {

void assign(Tensor state, Tensor value) {
  Graph& graph = common_graph("assign", {state, value});
  require(graph.value(state.id()).role == Role::state && state.shape() == value.shape() && value.dtype() != DType::u8,
          "assign", "it stores numbers in state of their shape", {state, value});
  graph.add(kernels::Copy{.x = value, .y = state});
}

void output(const std::string& name, Tensor value) { assign(value.graph().state(name, value.shape()), value); }

void blend(Tensor average, Tensor x, Tensor rate) {
  Graph& graph = common_graph("blend", {average, x, rate});
  const auto wide = [&](Tensor tensor) { return tensor.dtype() == graph.wide(); };
  require(graph.value(average.id()).role != Role::temporary && average.shape() == x.shape() && wide(average) &&
              wide(x) && wide(rate),
          "blend", "it keeps a wide average of a tensor of the same shape", {average, x, rate});
  graph.add(kernels::Blend{x, average, rate});
}

}  // namespace pmc
