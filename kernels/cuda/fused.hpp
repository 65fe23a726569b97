#pragma once

#include "pmc/kernels/kernel.hpp"

namespace pmc::kernels::cuda {

/// The hand-written routine for any kernel but a convolution.
Routine fused_routine(const Kernel& kernel);

}  // namespace pmc::kernels::cuda
