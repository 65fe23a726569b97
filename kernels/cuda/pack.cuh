#pragma once

#include <cuda_bf16.h>
#include <cuda_runtime.h>

#include "pmc/kernels/ops/epilogue.hpp"
#include "pmc/kernels/ops/pack.hpp"

// A thread works on a pack of 8 channels: one 128-bit access in bf16, two in float32. `T` is the type in memory.

namespace pmc::kernels::cuda {

using Bf16 = __nv_bfloat16;
using Pack = PackOf<float>;

/// A pack as it lies in memory. Widening is a step of its own, so that a thread can start all its loads before it
/// waits.
template <class T>
struct Stored;

template <>
struct Stored<float> {
  float4 low, high;

  static __device__ Stored from(const Pack& p) { return {{p[0], p[1], p[2], p[3]}, {p[4], p[5], p[6], p[7]}}; }
  __device__ Stored read_only() const { return {__ldg(&low), __ldg(&high)}; }
  /// Reads past the multiprocessor's own cache, which does not see other blocks' writes.
  __device__ Stored fresh() const { return {__ldcg(&low), __ldcg(&high)}; }
  __device__ Pack widen() const { return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}}; }
};

template <>
struct Stored<Bf16> {
  uint4 pairs;

  static __device__ Stored from(const Pack& p) {
    return {{pair(p[0], p[1]), pair(p[2], p[3]), pair(p[4], p[5]), pair(p[6], p[7])}};
  }
  __device__ Stored read_only() const { return {__ldg(&pairs)}; }
  __device__ Pack widen() const {
    return {{first(pairs.x), second(pairs.x), first(pairs.y), second(pairs.y), first(pairs.z), second(pairs.z),
             first(pairs.w), second(pairs.w)}};
  }

 private:
  static __device__ unsigned pair(float a, float b) {
    const __nv_bfloat162_raw rounded = __floats2bfloat162_rn(a, b);
    return rounded.x | (unsigned{rounded.y} << 16U);
  }
  static __device__ float first(unsigned bits) { return __uint_as_float(bits << 16U); }
  static __device__ float second(unsigned bits) { return __uint_as_float(bits & 0xffff0000U); }
};

/// As a type in memory: bf16 that another thread of this launch wrote. It is read past the multiprocessor's own cache.
struct FreshBf16 {
  Bf16 value;
};

template <>
struct Stored<FreshBf16> {
  Stored<Bf16> stored;

  static __device__ Stored from(const Pack& p) { return {Stored<Bf16>::from(p)}; }
  __device__ Stored read_only() const { return {{__ldcg(&stored.pairs)}}; }
  __device__ Pack widen() const { return stored.widen(); }
};

template <class T>
__device__ __forceinline__ Stored<T>& stored_at(T* address) {
  return *reinterpret_cast<Stored<T>*>(address);
}

/// Reads an operand that this launch does not write, which lets the compiler move the load ahead of stores.
template <class T>
__device__ __forceinline__ Pack load(const View& view, std::int64_t pixel, int channel) {
  return stored_at(view.at<T>(pixel) + channel).read_only().widen();
}

/// An absent operand reads as zero.
template <class T>
__device__ __forceinline__ Stored<T> fetch_optional(const View& view, std::int64_t pixel, int channel) {
  Stored<T> stored{};
  if (view) stored = stored_at(view.at<T>(pixel) + channel).read_only();
  return stored;
}

template <class T>
__device__ __forceinline__ Pack load_optional(const View& view, std::int64_t pixel, int channel) {
  return fetch_optional<T>(view, pixel, channel).widen();
}

/// Storing to an absent operand does nothing.
template <class T>
__device__ __forceinline__ void store(const View& view, std::int64_t pixel, int channel, const Pack& pack) {
  if (view) stored_at(view.at<T>(pixel) + channel) = Stored<T>::from(pack);
}

// An Activation's kind is tested once a pack, so that no value branches.

/// The identity is the rectifier of slope 1.
__device__ __forceinline__ Activation as_rectifier(const Activation& activation) {
  return {Activation::Kind::rectifier, activation ? activation.slope : 1};
}

__device__ __forceinline__ Pack activated(const Activation& activation, const Pack& x) {
  const auto apply = [&](const Activation& known) { return make_pack([&](int i) { return known(x[i]); }); };
  return activation.kind == Activation::Kind::tanh ? apply({Activation::Kind::tanh}) : apply(as_rectifier(activation));
}

/// dy times the derivative of the activation whose output was y.
__device__ __forceinline__ Pack gated(const Activation& activation, const Pack& y, const Pack& dy) {
  const auto apply = [&](const Activation& known) {
    return make_pack([&](int i) { return dy[i] * known.derivative(y[i]); });
  };
  return activation.kind == Activation::Kind::tanh ? apply({Activation::Kind::tanh}) : apply(as_rectifier(activation));
}

}  // namespace pmc::kernels::cuda
