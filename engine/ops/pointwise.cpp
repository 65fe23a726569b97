// The ops that make each element of their result from the elements at its own place.

#include <algorithm>

#include "pmc/engine/ops/building.hpp"

namespace pmc {
namespace {

using namespace kernels;

void differentiate(const Multiply& op, Backward& b) {
  if (b.wants(op.mask)) b.refuse("a mask");
  const Tensor mask = b.rows(op.mask), dx = b.like_rows(op.x);
  if (op.x.area() == op.y.area()) {
    b.graph().add(Multiply{.x = b.dy(), .mask = mask, .y = dx});
  } else {
    b.graph().add(PixelSum{.x = b.dy(), .mask = mask, .y = dx});
  }
  b.give(op.x, dx);
}

Tensor multiply(std::string_view op, Tensor x, Tensor mask, const Shape& result) {
  Graph& graph = graph_of(op, {x, mask});
  const Shape cover = mask.shape();
  const Tensor y = graph.temporary(result);
  require(cover.channels == 1 && result.n % cover.n == 0 && cover.h % result.h == 0 &&
              cover.w == cover.h / result.h * result.w,
          op, "the mask must have one channel, divide the batch and be a whole multiple of the map", {y, mask});
  const Multiply kernel{.x = x, .mask = mask, .y = y};
  return graph.add(kernel, [kernel](Backward& b) { differentiate(kernel, b); });
}

}  // namespace

Tensor operator+(Tensor first, Tensor second) {
  Graph& graph = common_graph("add", {first, second});
  require_alike("add", {first, second});
  require(first.dtype() == graph.compute() || first.dtype() == graph.wide(), "add",
          "its operands must be of the compute type, or wide", {first, second});
  const Pointwise op{.x = first, .y = graph.like(first), .epilogue = {.addend = second}};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x, b.dy());
    b.give(op.epilogue.addend, b.dy());
  });
}

Tensor activate(Tensor x, Activation activation) {
  Graph& graph = graph_of("activate", {x});
  require_activation("activate", activation, x);
  const Pointwise op{.x = x, .y = graph.like(x), .epilogue = {.activation = activation}};
  return graph.add(op, [op](Backward& b) {
    if (!op.epilogue.activation) return b.give(op.x, b.dy());
    const Epilogue derivative{.gate = b.rows(op.y), .gate_activation = op.epilogue.activation};
    b.give(op.x, b.graph().add(Pointwise{.x = b.dy(), .y = b.like_rows(op.x), .epilogue = derivative}));
  });
}

Tensor channel_affine(Tensor x, std::span<const float> scale, std::span<const float> shift) {
  Graph& graph = graph_of("channel_affine", {x});
  require(x.shape().channels == static_cast<int>(scale.size()) && shift.size() == scale.size() && scale.size() <= kPack,
          "channel_affine", "it takes up to 8 channels, with a scale and a shift for each", {x});
  ChannelAffine op{.x = x, .y = graph.like(x)};
  std::ranges::copy(scale, op.scale);
  std::ranges::copy(shift, op.shift);
  return graph.add(op, [op](Backward& b) {
    ChannelAffine scaled{.x = b.dy(), .y = b.like_rows(op.x)};
    std::ranges::copy(op.scale, scaled.scale);
    b.give(op.x, b.graph().add(scaled));
  });
}

Tensor cast(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Graph& graph = x.graph();
  require(std::minmax({x.dtype(), dtype}) == std::minmax({graph.compute(), graph.wide()}), "cast",
          "it converts between the wide type and the compute type", {x});
  const Copy op{.x = x, .y = graph.temporary(x.shape(), dtype)};
  return graph.add(op, [op](Backward& b) { b.give(op.x, b.graph().add(Copy{.x = b.dy(), .y = b.like_rows(op.x)})); });
}

Tensor apply_mask(Tensor x, Tensor mask) { return multiply("apply_mask", x, mask, x.shape()); }

Tensor spread_under_mask(Tensor vector, Tensor mask, int height, int width) {
  require(vector.view().area() == 1, "spread_under_mask", "it spreads a map of one pixel", {vector});
  return multiply("spread_under_mask", vector, mask, {vector.shape().n, height, width, vector.shape().channels});
}

Tensor sample_gaussian(Tensor mean, Tensor log_variance, Tensor noise) {
  Graph& graph = graph_of("sample_gaussian", {mean, log_variance, noise});
  require_alike("sample_gaussian", {mean, log_variance, noise});
  const ScaleNoise op{.noise = noise, .log_variance = log_variance, .mean = mean, .y = graph.like(mean)};
  return graph.add(op, [op](Backward& b) {
    if (b.wants(op.noise)) b.refuse("noise");
    b.give(op.mean, b.dy());
    b.give(op.log_variance, b.graph().add(ScaleNoise{.noise = b.rows(op.noise),
                                                     .log_variance = b.rows(op.log_variance),
                                                     .factor = b.dy(),
                                                     .y = b.like_rows(op.log_variance),
                                                     .scale = 0.5F}));
  });
}

Tensor random_scale(Tensor x, std::span<const float> factors, Tensor code, int stream) {
  constexpr auto kOp = "random_scale";
  const std::vector<Tensor> operands = code ? std::vector{x, code} : std::vector{x};
  Graph& graph = graph_of(kOp, operands);
  require(!factors.empty() && factors.size() <= RandomScale::kMostFactors &&
              (!code || (code.shape().n == x.shape().n && code.view().area() == 1)),
          kOp, "it takes 1 to 3 factors, and a code of one pixel for each image", operands);
  // Only the code's signs count, so it has no gradient.
  RandomScale op{.x = x,
                 .code = code ? detach(code) : code,
                 .y = graph.like(x),
                 .count = static_cast<std::uint32_t>(factors.size()),
                 .stream = static_cast<std::uint32_t>(stream)};
  std::ranges::copy(factors, op.factors);
  return graph.add(op, [op](Backward& b) {
    RandomScale again = op;
    again.x = b.dy();
    again.code = b.rows(op.code);
    again.y = b.like_rows(op.x);
    b.give(op.x, b.graph().add(again));
  });
}

}  // namespace pmc
