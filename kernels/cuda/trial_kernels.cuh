#pragma once

#include "pmc/kernels/cuda/launch.cuh"
#include "pmc/kernels/cuda/trial_kernels.hpp"
#include "pmc/kernels/ops/code_hash.hpp"

// The kernels of trial_kernels.hpp, which memory bounds. Only fused.cu includes this.

namespace pmc::kernels::cuda {

template <class T>
__global__ void __launch_bounds__(kThreads) fill_kernel(const View view, float low, float high, unsigned seed) {
  begin_kernel();
  const Place at = own_place(view.c);
  if (at.pixel >= view.pixels()) return;
  const unsigned first = mix_bits(seed) + (blockIdx.x * kThreads + threadIdx.x) * kPack;
  store<T>(view, at.pixel, at.channel,
           make_pack([&](int i) { return low + (high - low) * 0x1p-32F * static_cast<float>(mix_bits(first + i)); }));
}

template <class T>
__global__ void __launch_bounds__(kThreads) deviation_kernel(const View found, const View expected, Deviation* parts) {
  begin_kernel();
  const int thread = blockIdx.x * kThreads + threadIdx.x;
  Deviation sum;
  for (int index = thread; index < packs_of(found); index += kMaxDeviations) {
    const Place at = place_of(index, found.c);
    const Pack value = load<T>(found, at.pixel, at.channel), wanted = load<T>(expected, at.pixel, at.channel);
    each_channel([&](int i) {
      const float miss = value[i] - wanted[i];
      sum = {sum.squared_error + miss * miss, sum.squared_norm + wanted[i] * wanted[i], fmaxf(sum.worst, fabsf(miss)),
             fmaxf(sum.largest, fabsf(wanted[i]))};
    });
  }
  parts[thread] = sum;
}

template <class Word>
__global__ void __launch_bounds__(kThreads)
    difference_kernel(const Word* one, const Word* other, std::size_t words, unsigned* flag) {
  begin_kernel();
  const std::size_t index = std::size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (index >= words) return;
  const Word a = one[index], b = other[index];
  if (a.x != b.x || a.y != b.y || a.z != b.z || a.w != b.w) *flag = 1;
}

// NOLINTBEGIN(misc-definitions-in-headers)

void fill_random(const View& view, float low, float high, unsigned seed, cudaStream_t stream) {
  launch(view.dtype == DType::bf16 ? fill_kernel<Bf16> : fill_kernel<float>, dim3(divide_up(packs_of(view), kThreads)),
         0, stream, view, low, high, seed);
}

int measure_deviation(const View& found, const void* expected, Deviation* parts, cudaStream_t stream) {
  View other = found;
  other.data = const_cast<void*>(expected);
  const int blocks = divide_up(std::min(packs_of(found), kMaxDeviations), kThreads);
  launch(found.dtype == DType::bf16 ? deviation_kernel<Bf16> : deviation_kernel<float>, dim3(blocks), 0, stream, found,
         other, parts);
  return blocks * kThreads;
}

void flag_difference(const void* one, const void* other, std::size_t bytes, unsigned* flag, cudaStream_t stream) {
  const std::size_t words = bytes / sizeof(uint4);
  launch(difference_kernel<uint4>, dim3((words + kThreads - 1) / kThreads), 0, stream, static_cast<const uint4*>(one),
         static_cast<const uint4*>(other), words, flag);
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace pmc::kernels::cuda
