#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "pmc/engine/graph.hpp"

namespace pmc {

struct AdamSettings {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

/// An input that carries one group of weights' rate and step count into each run.
Tensor adam_input(Graph& graph, const std::string& name);

/// What to set that input to for the group's `step`, counted from 1.
std::array<float, kPack> adam_coefficients(const AdamSettings& settings, double rate, std::int64_t step);

/// Makes each run end with one step of Adam on a parameter, as PyTorch takes it with no weight decay.
/// `coefficients` is an adam_input.
void adam_update(Tensor parameter, Tensor gradient, Tensor coefficients);

}  // namespace pmc
