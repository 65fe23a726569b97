#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include "pmc/kernels/ops/adam.hpp"
#include "pmc/kernels/ops/all_reduce.hpp"
#include "pmc/kernels/ops/attention.hpp"
#include "pmc/kernels/ops/box.hpp"
#include "pmc/kernels/ops/condition.hpp"
#include "pmc/kernels/ops/convolution.hpp"
#include "pmc/kernels/ops/loss.hpp"
#include "pmc/kernels/ops/norm.hpp"
#include "pmc/kernels/ops/picture.hpp"
#include "pmc/kernels/ops/pointwise.hpp"
#include "pmc/kernels/ops/random_scale.hpp"
#include "pmc/kernels/ops/reduction.hpp"
#include "pmc/kernels/ops/reflect.hpp"
#include "pmc/kernels/ops/resample.hpp"

namespace pmc::kernels {

struct Merged;

/// What to compute, as plain data. The same struct is a graph's node, a plan's launch and a CUDA kernel's argument.
///
/// A kernel's operands share one compute type, except those marked wide (see wide_type). Arithmetic is wide.
/// Padding channels are computed like any other, which keeps them zero. Any operand that is not a filter or marked
/// dense may be a slice of channels. The first that it writes is its result, through which gradients flow.
using Kernel =
    std::variant<Conv, ConvDataGradient, ConvWeightGradient, Pointwise, Copy, Multiply, ChannelAffine, ScaleNoise,
                 PixelSum, BiasGradient, Norm, NormGradient, Attention, AttentionGradient, Pool, Upsample,
                 MaxPoolGradient, Reflect, RandomScale, RandomShift, ScaleDetail, HeightBands, BoundingBox, BoxMask,
                 PyramidPool, PyramidPoolGradient, Loss, Condition, Adam, Blend, AllReduce, Merged>;

/// Kernels that share a launch, on a device that merges them. The results are those of running the parts in order.
///
/// The parts are convolutions, or else gradients of weights and biases. None depends on another, except that a follower
/// reads the result of the convolution just before it.
struct Merged {
  static constexpr auto kName = "merged";
  /// As many as fit in a launch's arguments. Weights and biases each have room for kMaxGradients.
  static constexpr int kMaxConvolutions = 4, kMaxGradients = 5;
  std::vector<Kernel> parts;

  Operands operands();
  bool operator==(const Merged& other) const;
};

/// A Merged's parts, or else the kernel itself.
std::vector<Kernel> parts_of(const Kernel& kernel);

/// The result of a Conv or a ConvDataGradient, and null for other kernels.
View* convolved_map(Kernel& kernel);

/// A follower is a PixelSum, a norm, an attention or the gradient of either: it starts with sums over a map's pixels,
/// which the convolution that writes the map can form. This is that map, or its first channels, and otherwise null.
View* followed_map(Kernel& kernel);

std::string_view name_of(const Kernel& kernel);

/// The operands that are present.
Operands operands_of(Kernel& kernel);

/// The least work that a kernel needs: a direct convolution's arithmetic, and each operand moved once.
struct Work {
  double flops = 0;
  double bytes = 0;

  Work& operator+=(const Work& other) {
    flops += other.flops;
    bytes += other.bytes;
    return *this;
  }
};
Work work_of(Kernel kernel);

/// Runs a bound kernel: at once on the host, or queued on `stream` (a cudaStream_t). It allocates nothing.
using Call = std::function<void(void* stream)>;

/// How to compute a kernel: a back end's answer to its shapes, types and strides.
struct Routine {
  std::string name;
  /// Scratch memory, aligned to 256 bytes. It holds garbage at the start of every call.
  std::size_t workspace_bytes = 0;
  /// Kernel launches and library calls in one Call.
  int launches = 1;
  /// Takes the same kernel, now with its addresses. Calls that were bound separately may run at the same time.
  std::function<Call(const Kernel& bound, std::byte* workspace)> bind;
  /// By the back end's cost model, if it has one.
  double microseconds = 0;
  /// The part of the workspace through which operands pass, each written once and read once.
  std::size_t staged_bytes = 0;
};

}  // namespace pmc::kernels
