#pragma once

#include "pmc/kernels/cpu/team.hpp"
#include "pmc/kernels/kernel.hpp"

namespace pmc::kernels::cpu {

void compute(const BoundingBox& op, const Team& team);
void compute(const PyramidPool& op, const Team& team);

}  // namespace pmc::kernels::cpu
