#pragma once

#include "pmc/kernels/ops/formula.hpp"

// Random draws that are a hash of the signs of an image's code. So they need no state, a gradient can draw them again,
// and they are the same in every precision.

namespace pmc::kernels {

/// MurmurHash3's finaliser.
PMC_HOST_DEVICE inline std::uint32_t mix_bits(std::uint32_t bits) {
  bits = (bits ^ bits >> 16U) * 0x85ebca6bU;
  bits = (bits ^ bits >> 13U) * 0xc2b2ae35U;
  return bits ^ bits >> 16U;
}

/// `code` is [n, 1, 1, c]. If it is absent, no sign is positive.
template <class Load>
PMC_HOST_DEVICE std::uint32_t hash_of_code(const View& code, int image, std::uint32_t stream, const Load& load) {
  std::uint32_t seed = 0;
  for (int first = 0; first < code.c; first += kPack) {
    const auto values = load(code, image, first);
    std::uint32_t signs = 0;
    each_channel([&](int i) { signs |= static_cast<std::uint32_t>(values[i] > 0) << i; });
    seed ^= signs << first % 32;
  }
  return mix_bits(mix_bits(seed) + stream);
}

}  // namespace pmc::kernels
