#pragma once

#include "pmc/kernels/cuda/launch.cuh"

// Adam over flat storage. Memory bounds it: in bf16 a weight costs 2 bytes of gradient, 24 of state and 2 of copy.

namespace pmc::kernels::cuda {

/// The update of the pack of weights that starts at element `first`. Making it starts the loads.
struct PendingUpdate {
  std::int64_t first;
  Stored<float> weight, mean, variance;

  static __device__ __forceinline__ PendingUpdate at(const AdamUpdate& update, std::int64_t first) {
    return {first, state(update.weight, first), state(update.mean, first), state(update.variance, first)};
  }

  __device__ __forceinline__ void spend(const AdamUpdate& update, const Pack& gradient) const {
    const Pack numbers = load<float>(update.coefficients, 0, 0);
    const AdamCoefficients<float> adam{numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]};
    Pack w = weight.widen(), m = mean.widen(), v = variance.widen();
    each_channel([&](int i) { adam.step(gradient[i], w[i], m[i], v[i]); });
    state(update.weight, first) = Stored<float>::from(w);
    state(update.mean, first) = Stored<float>::from(m);
    state(update.variance, first) = Stored<float>::from(v);
    if (update.rounded) stored_at(update.rounded.at<Bf16>(0) + first) = Stored<Bf16>::from(w);
  }

  static __device__ Stored<float>& state(const View& view, std::int64_t first) {
    return stored_at(view.at<float>(0) + first);
  }
};

template <class T>
__global__ void __launch_bounds__(kThreads) adam_kernel(const Adam op) {
  begin_kernel();
  const std::int64_t first = std::int64_t{own_place(kPack).pixel} * kPack;
  if (first >= op.gradient.elements()) return;
  PendingUpdate::at(op.update, first).spend(op.update, stored_at(op.gradient.at<T>(0) + first).read_only().widen());
}

template <class T>
Routine routine(const Adam& op) {
  if (op.gradient.dtype == DType::f32) return elementwise(adam_kernel<float>, packs_of(op.gradient));
  return elementwise(adam_kernel<T>, packs_of(op.gradient));
}

}  // namespace pmc::kernels::cuda
