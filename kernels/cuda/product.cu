#include "pmc/kernels/cuda/product.hpp"

#include <utility>

#include "pmc/kernels/cuda/features.hpp"
#include "pmc/kernels/cuda/product_filter.cuh"
#include "pmc/kernels/cuda/product_map.cuh"

namespace pmc::kernels::cuda {

/// Whether the architecture that is being compiled has a shape's instructions. Elsewhere its kernel is empty, and
/// compiled_features() keeps it from being offered.
template <BlockShape kShape>
constexpr bool kCompiles =
#if !defined(__CUDA_ARCH__) || defined(__CUDA_ARCH_FEAT_SM90_ALL)
    true;
#else
    __CUDA_ARCH__ >= 800 && !kShape.wgmma;
#endif

template <int kIndex>
constexpr BlockShape kMapShape = kMapShapes[kIndex];
template <int kIndex>
constexpr BlockShape kFilterShape = kFilterShapes[kIndex];

template <int kIndex>
__global__ void __launch_bounds__(kThreads, kMapShape<kIndex>.resident)
    map_kernel(const __grid_constant__ MapJobs jobs) {
  if constexpr (kCompiles<kMapShape<kIndex>>) convolve<kMapShape<kIndex>>(jobs);
}

template <int kIndex>
__global__ void __launch_bounds__(kThreads, kFilterShape<kIndex>.resident)
    gradient_kernel(const __grid_constant__ GradientJobs jobs) {
  if constexpr (kCompiles<kFilterShape<kIndex>>) form_gradients<kFilterShape<kIndex>>(jobs);
}

namespace {

/// Never launched. The runtime does not tell sm_90a's code from sm_90's, but it does tell a kernel's bounds.
__global__ void __launch_bounds__(kCompiles<BlockShape{.wgmma = true}> ? kThreads : 32) probe_kernel() {}

template <class Jobs>
Call bind_jobs(void (*kernel)(Jobs), const Jobs& jobs, const BlockShape& shape, int blocks) {
  const int bytes = shape.shared_bytes();
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "give a kernel shared memory");
  return [=](void* stream) { launch(kernel, dim3(blocks), bytes, stream, jobs); };
}

template <int... kIndex>
auto map_kernels(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{map_kernel<kIndex>...};
}

template <int... kIndex>
auto gradient_kernels(std::integer_sequence<int, kIndex...> /*indices*/) {
  return std::array{gradient_kernel<kIndex>...};
}

template <class Op>
Call bind_apply(void (*kernel)(Op, Tiling), const Op& op, float* totals, int own_floats = 0) {
  Tiling tiling = tile_images(op.x);
  tiling.totals = totals;
  return [=](void* stream) { launch(kernel, grid_of(tiling), shared_bytes_with(own_floats), stream, op, tiling); };
}

}  // namespace

cudaError_t compiled_features(Features& features) {
  cudaFuncAttributes probe{};
  const cudaError_t status = cudaFuncGetAttributes(&probe, probe_kernel);
  features = {.bf16 = probe.ptxVersion >= 80,
              .early_launch = probe.ptxVersion >= 90,
              .wgmma = probe.maxThreadsPerBlock == kThreads};
  return status;
}

Call bind_product(const MapJobs& jobs, int shape, int blocks) {
  const auto kernels = map_kernels(std::make_integer_sequence<int, kMapShapes.size()>());
  return bind_jobs(kernels.at(shape), jobs, kMapShapes.at(shape), blocks);
}

Call bind_product(const GradientJobs& jobs, int shape, int blocks) {
  const auto kernels = gradient_kernels(std::make_integer_sequence<int, kFilterShapes.size()>());
  return bind_jobs(kernels.at(shape), jobs, kFilterShapes.at(shape), blocks);
}

Call bind_second_launch(const Follower& follower) {
  float* totals = follower.tiling.totals;
  switch (follower.kind) {
    case Follower::Kind::norm:
      return bind_apply(norm_apply_kernel<Bf16>, follower.norm, totals);
    case Follower::Kind::norm_gradient:
      return bind_apply(norm_gradient_apply_kernel<Bf16>, follower.norm_gradient, totals);
    case Follower::Kind::attention:
      return bind_apply(attention_apply_kernel<Bf16>, follower.attention, totals, follower.attention.hidden.c);
    case Follower::Kind::attention_gradient:
      return bind_apply(attention_gradient_apply_kernel<Bf16>, follower.attention_gradient, totals,
                        follower.attention_gradient.hidden.c);
    case Follower::Kind::pixel_sum:
    case Follower::Kind::none:
      break;
  }
  return {};
}

}  // namespace pmc::kernels::cuda
