#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "pmc/kernels/view.hpp"

// What a Trial does to its operands. It stays on the card, since tuning one step goes through some 40 GB of them.

namespace pmc::kernels::cuda {

/// How a result differs from what was expected of it.
struct alignas(16) Deviation {
  float squared_error = 0, squared_norm = 0;
  float worst = 0, largest = 0;  ///< The largest error, and the largest expected value.
};

/// measure_deviation has at most so many threads, each with a Deviation of its own.
inline constexpr int kMaxDeviations = 1 << 15;

/// Uniform values, which follow from the seed.
void fill_random(const View& view, float low, float high, unsigned seed, cudaStream_t stream);
/// `expected` is laid out like `found`. Returns how many of `parts` it writes.
int measure_deviation(const View& found, const void* expected, Deviation* parts, cudaStream_t stream);
/// Sets the flag to 1 if the two differ. `bytes` is a multiple of 16.
void flag_difference(const void* one, const void* other, std::size_t bytes, unsigned* flag, cudaStream_t stream);

}  // namespace pmc::kernels::cuda
