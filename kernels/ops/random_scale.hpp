#pragma once

#include "pmc/kernels/ops/code_hash.hpp"

namespace pmc::kernels {

/// y = x times one of a few equally likely factors, drawn for each element: dropout, or noise under a mask.
struct RandomScale {
  static constexpr auto kName = "random_scale";
  static constexpr int kMostFactors = 3;
  View x;
  View code;  ///< [n, 1, 1, c], or absent.
  View y;
  float factors[kMostFactors] = {};
  std::uint32_t count = 0, stream = 0;

  template <class Real, class Load>
  PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const {
    const std::uint32_t of_pixel = mix_bits(hash_of_code(code, at.image, stream, load) + at.row * y.w + at.column);
    const PackOf<Real> values = load(x, at.pixel, at.channel);
    return make_pack([&](int i) {
      const std::uint32_t draw = mix_bits(of_pixel + at.channel + i) % count;
      // An index would cost a GPU local memory.
      return values[i] * (draw == 0 ? factors[0] : draw == 1 ? factors[1] : factors[2]);
    });
  }
  Operands operands() { return {.reads = {&x, &code}, .writes = {&y}}; }
  bool operator==(const RandomScale&) const = default;
};

}  // namespace pmc::kernels
