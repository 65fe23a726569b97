#pragma once

#include "pmc/kernels/view.hpp"

#ifdef __CUDACC__  // Not for the host too, since nvcc would then refuse some of the lambdas that kernels pass.
#define PMC_DEVICE_INLINE __device__ __forceinline__
#else
#define PMC_DEVICE_INLINE inline
#endif

namespace pmc::kernels {

template <class Visit>
PMC_DEVICE_INLINE void each_channel(const Visit& visit) {
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
  for (int i = 0; i < kPack; ++i) visit(i);
}

/// kPack neighbouring channels of one pixel, zero by default. A GPU keeps them in registers as long as every index is a
/// constant: use make_pack and each_channel, which unroll.
template <class Real>
struct PackOf {
  Real values[kPack] = {};

  PMC_HOST_DEVICE Real& operator[](int channel) { return values[channel]; }
  PMC_HOST_DEVICE Real operator[](int channel) const { return values[channel]; }

  PMC_DEVICE_INLINE void operator+=(const PackOf& term) {
    each_channel([&](int i) { values[i] += term[i]; });
  }
  PMC_DEVICE_INLINE PackOf operator*(Real factor) const {
    PackOf product;
    each_channel([&](int i) { product[i] = values[i] * factor; });
    return product;
  }
};

/// The pack of value(0), value(1) and so on.
template <class Value>
PMC_DEVICE_INLINE auto make_pack(const Value& value) {
  PackOf<decltype(value(0))> pack;
  each_channel([&](int i) { pack[i] = value(i); });
  return pack;
}

}  // namespace pmc::kernels
