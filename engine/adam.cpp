#include "pmc/engine/adam.hpp"

#include <cmath>
#include <cstring>

#include "pmc/engine/ops/building.hpp"
#include "pmc/kernels/error.hpp"

namespace pmc {

Tensor adam_input(Graph& graph, const std::string& name) {
  return graph.input(name, {.channels = kPack}, graph.wide());
}

std::array<float, kPack> adam_coefficients(const AdamSettings& settings, double rate, std::int64_t step) {
  const auto unbias = [step](double beta) { return 1 - std::pow(beta, static_cast<double>(step)); };
  const kernels::AdamCoefficients<float> coefficients{
      .step_size = static_cast<float>(rate / unbias(settings.beta1)),
      .deviation_scale = static_cast<float>(1 / std::sqrt(unbias(settings.beta2))),
      .mean_rate = static_cast<float>(1 - settings.beta1),
      .variance_rate = static_cast<float>(1 - settings.beta2),
      .epsilon = static_cast<float>(settings.epsilon)};
  std::array<float, kPack> values{};
  std::memcpy(values.data(), &coefficients, sizeof coefficients);
  return values;
}

void adam_update(Tensor parameter, Tensor gradient, Tensor coefficients) {
  Graph& graph = parameter.graph();
  const Parameter* declared = graph.parameter_of(parameter);
  if (declared == nullptr) throw Error("adam_update: only a parameter can be trained");
  const std::string& name = declared->name;
  if (!gradient) throw Error("adam_update: " + name + " has no gradient, since no loss depends on it");
  common_graph("adam_update", {parameter, gradient, coefficients});
  require(gradient.shape() == parameter.shape() &&
              (gradient.dtype() == graph.compute() || gradient.dtype() == graph.wide()),
          "adam_update", "the gradient must be shaped like " + name + ", and wide or of the compute type",
          {parameter, gradient});
  require(coefficients.shape() == Shape{.channels = kPack} && coefficients.dtype() == graph.wide(), "adam_update",
          "its coefficients must come from adam_input", {coefficients});
  graph.set_label(name);
  graph.add(kernels::Adam{
      .gradient = gradient,
      .update = {.weight = graph.slot(name, Slot::master),
                 .mean = graph.slot(name, Slot::mean),
                 .variance = graph.slot(name, Slot::variance),
                 .rounded = parameter.dtype() == graph.wide() ? Tensor() : graph.slot(name, Slot::rounded),
                 .coefficients = coefficients}});
}

}  // namespace pmc
