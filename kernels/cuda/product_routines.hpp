#pragma once

#include <vector>

#include "pmc/kernels/cuda/levers.hpp"
#include "pmc/kernels/kernel.hpp"

namespace pmc::kernels::cuda {

/// A slice of a view, which need not be bound yet.
View channels_of(View view, int first, int count);

/// Our own ways to compute a bf16 convolution or a Merged, on a card of so many multiprocessors: each block shape, with
/// several splits of the depth. The cost model's favourite comes first. There are none for any other kernel.
std::vector<Routine> product_routines(const Kernel& kernel, int multiprocessors, const Levers& levers = {});

}  // namespace pmc::kernels::cuda
