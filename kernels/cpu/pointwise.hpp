#pragma once

#include "pmc/kernels/cpu/team.hpp"
#include "pmc/kernels/kernel.hpp"

namespace pmc::kernels::cpu {

void compute(const Pointwise& op, const Team& team);
void compute(const Copy& op, const Team& team);
void compute(const Multiply& op, const Team& team);
void compute(const ChannelAffine& op, const Team& team);
void compute(const Blend& op, const Team& team);
void compute(const Pool& op, const Team& team);
void compute(const Upsample& op, const Team& team);
void compute(const MaxPoolGradient& op, const Team& team);
void compute(const Reflect& op, const Team& team);
void compute(const Condition& op, const Team& team);

}  // namespace pmc::kernels::cpu
