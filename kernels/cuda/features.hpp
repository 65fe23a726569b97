#pragma once

#include <cuda_runtime_api.h>

namespace pmc::kernels::cuda {

/// What our kernels can do on a card. That is up to the architecture that they were built for, which may be older.
struct Features {
  bool bf16 = false, early_launch = false, wgmma = false;
};

/// For the current card. It fails if this build holds no code that the card can run.
cudaError_t compiled_features(Features& features);

}  // namespace pmc::kernels::cuda
