#pragma once

#include "pmc/kernels/cuda/launch.cuh"

// The kernels of ops/pointwise.hpp that have no formula, a thread for each pack of y.

namespace pmc::kernels::cuda {

/// An Epilogue at one pack. Making it starts the loads, so a thread can have those of several packs in flight.
template <class T>
struct PendingEpilogue {
  Stored<T> addend, gate;

  static __device__ __forceinline__ PendingEpilogue at(const Epilogue& epilogue, std::int64_t pixel, int channel) {
    return {fetch_optional<T>(epilogue.addend, pixel, channel), fetch_optional<T>(epilogue.gate, pixel, channel)};
  }

  __device__ __forceinline__ Pack operator()(const Epilogue& epilogue, Pack x, const Pack& bias) const {
    x += bias;
    if (epilogue.addend) x += addend.widen();
    if (epilogue.activation) x = activated(epilogue.activation, x);
    return epilogue.gate ? gated(epilogue.gate_activation, gate.widen(), x) : x;
  }
};

template <class T>
__global__ void __launch_bounds__(kThreads) pointwise_kernel(const Pointwise op) {
  begin_kernel();
  const Place at = own_place(op.y.c);
  if (at.pixel >= op.y.pixels()) return;
  const auto epilogue = PendingEpilogue<T>::at(op.epilogue, at.pixel, at.channel);
  const Pack bias = load_optional<float>(op.epilogue.bias, 0, at.channel);
  store<T>(op.y, at.pixel, at.channel, epilogue(op.epilogue, load<T>(op.x, at.pixel, at.channel), bias));
}

template <class T>
Routine routine(const Pointwise& op) {
  return elementwise(pointwise_kernel<T>, packs_of(op.y));
}

template <class From, class To>
__global__ void __launch_bounds__(kThreads) copy_kernel(const Copy op) {
  begin_kernel();
  const Place at = own_place(op.y.c);
  if (at.pixel >= op.y.pixels()) return;
  store<To>(op.y, at.pixel, at.channel, load_optional<From>(op.x, at.pixel, at.channel));
}

template <class T>
Routine routine(const Copy& op) {
  if (op.x.dtype == DType::f32) return elementwise(copy_kernel<float, T>, packs_of(op.y));
  if (op.y.dtype == DType::f32) return elementwise(copy_kernel<T, float>, packs_of(op.y));
  return elementwise(copy_kernel<T, T>, packs_of(op.y));
}

/// The mask's value at a pixel of `map`. No mask is all ones.
template <class T>
__device__ __forceinline__ float mask_at(const View& mask, const View& map, int pixel) {
  if (!mask) return 1;
  const Position position = position_in(map, pixel);
  return load<T>(mask, mask_pixel(mask, map.h, position.image, position.row, position.column), 0)[0];
}

template <class T>
__global__ void __launch_bounds__(kThreads) multiply_kernel(const Multiply op) {
  begin_kernel();
  const Place at = own_place(op.y.c);
  if (at.pixel >= op.y.pixels()) return;
  const Pack x = load<T>(op.x, op.x.area() == 1 ? at.pixel / op.y.area() : at.pixel, at.channel);
  store<T>(op.y, at.pixel, at.channel, x * (op.scale * mask_at<T>(op.mask, op.y, at.pixel)));
}

template <class T>
Routine routine(const Multiply& op) {
  return elementwise(multiply_kernel<T>, packs_of(op.y));
}

template <class Wide>
__global__ void __launch_bounds__(kThreads) blend_kernel(const Blend op) {
  begin_kernel();
  const Place at = own_place(op.x.c);
  if (at.pixel >= op.x.pixels()) return;
  const float rate = load<Wide>(op.rate, 0, 0)[0];
  // Not through load(), whose read-only cache is for memory that the kernel does not write.
  const Pack x = load<Wide>(op.x, at.pixel, at.channel),
             average = stored_at(op.average.at<Wide>(at.pixel) + at.channel).widen();
  store<Wide>(op.average, at.pixel, at.channel,
              make_pack([&](int i) { return average[i] + (x[i] - average[i]) * rate; }));
}

template <class T>
Routine routine(const Blend& op) {
  return elementwise(blend_kernel<float>, packs_of(op.x));
}

}  // namespace pmc::kernels::cuda
