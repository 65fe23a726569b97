#pragma once

#include "pmc/kernels/ops/formula.hpp"

namespace pmc::kernels {

/// y = x times one of a few equally likely factors, drawn for each element: dropout, or noise under a mask.
///
/// The draw is a hash of the element's place, of `stream` and of the signs of its image's code. So it needs no state,
/// the gradient can draw it again, and it is the same in every precision.
struct RandomScale {
  static constexpr auto kName = "random_scale";
  static constexpr int kMostFactors = 3;
  View x;
  View code;  ///< [n, 1, 1, c]. Without it, no sign is positive.
  View y;
  float factors[kMostFactors] = {};
  std::uint32_t count = 0, stream = 0;

  /// MurmurHash3's finaliser.
  PMC_HOST_DEVICE static std::uint32_t mix(std::uint32_t bits) {
    bits = (bits ^ bits >> 16U) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13U) * 0xc2b2ae35U;
    return bits ^ bits >> 16U;
  }
  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    std::uint32_t seed = 0;
    for (int first = 0; first < code.c; first += kPack) {
      const PackOf<Real> values = load(code, at.image, first);
      std::uint32_t signs = 0;
      each_channel([&](int i) { signs |= static_cast<std::uint32_t>(values[i] > 0) << i; });
      seed ^= signs << first % 32;
    }
    const std::uint32_t of_pixel = mix(mix(mix(seed) + stream) + at.row * y.w + at.column);
    const PackOf<Real> values = load(x, at.pixel, at.channel);
    return make_pack([&](int i) {
      const std::uint32_t draw = mix(of_pixel + at.channel + i) % count;
      // An index would cost a GPU local memory.
      return values[i] * (draw == 0 ? factors[0] : draw == 1 ? factors[1] : factors[2]);
    });
  }
  Operands operands() { return {.reads = {&x, &code}, .writes = {&y}}; }
  bool operator==(const RandomScale&) const = default;
};

}  // namespace pmc::kernels
