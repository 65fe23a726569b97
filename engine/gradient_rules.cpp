// One rule a kernel. Rules see the graph as it was traced, before fusion, so no convolution has an epilogue yet.
// They build a gradient for every operand that can have one, and those that nothing needs are pruned.

#include <fmt/core.h>

#include <algorithm>

#include "pmc/engine/backward.hpp"
#include "pmc/kernels/error.hpp"

namespace pmc {
namespace {

using namespace kernels;

[[noreturn]] void refuse(const Backward& b, std::string_view what) {
  throw Error(fmt::format("gradients: {} has no gradient (in {})", what, b.graph().label()));
}

void give_filter(Backward& b, const View& filter, const View& x, const View& dy, const ConvGeometry& geometry = {}) {
  Graph& graph = b.graph();
  b.give_weight(filter,
                graph.add(ConvWeightGradient{.x = x, .dy = dy, .dfilter = graph.like(filter), .geometry = geometry}));
}

void give_bias(Backward& b, const View& bias, const View& dy) {
  b.give_weight(bias, b.graph().add(BiasGradient{.dy = dy, .dbias = b.graph().like(bias)}));
}

template <class Op>
void rule(const Op& op, Backward& b) {
  refuse(b, op.kName);
}

void rule(const Conv& op, Backward& b) {
  b.give(op.x, b.graph().add(ConvDataGradient{
                   .dy = b.dy(), .filter = op.filter, .dx = b.like_rows(op.x), .geometry = op.geometry}));
  give_filter(b, op.filter, b.rows(op.x), b.dy(), op.geometry);
}

void rule(const ConvDataGradient& op, Backward& b) {
  b.give(op.dy,
         b.graph().add(Conv{.x = b.dy(), .filter = op.filter, .y = b.like_rows(op.dy), .geometry = op.geometry}));
  give_filter(b, op.filter, b.dy(), b.rows(op.dy), op.geometry);
}

void rule(const Pointwise& op, Backward& b) {
  const Epilogue& epilogue = op.epilogue;
  if (epilogue.gate) refuse(b, "an activation's derivative");
  Tensor dx = b.dy();
  if (epilogue.activation) {
    const Epilogue derivative{.gate = b.rows(op.y), .gate_activation = epilogue.activation};
    dx = b.graph().add(Pointwise{.x = dx, .y = b.like_rows(op.x), .epilogue = derivative});
  }
  b.give(op.x, dx);
  if (epilogue.addend) b.give(epilogue.addend, dx);
  if (epilogue.bias) give_bias(b, epilogue.bias, dx);
}

void rule(const Copy& op, Backward& b) { b.give(op.x, b.graph().add(Copy{.x = b.dy(), .y = b.like_rows(op.x)})); }

void rule(const Multiply& op, Backward& b) {
  if (b.wants(op.mask)) refuse(b, "a mask");
  const Tensor mask = b.rows(op.mask), dx = b.like_rows(op.x);
  if (op.x.area() == op.y.area()) {
    b.graph().add(Multiply{.x = b.dy(), .mask = mask, .y = dx, .scale = op.scale});
  } else {
    b.graph().add(PixelSum{.x = b.dy(), .mask = mask, .y = dx, .scale = op.scale});
  }
  b.give(op.x, dx);
}

void rule(const PixelSum& op, Backward& b) {
  if (b.wants(op.mask)) refuse(b, "a mask");
  b.give(op.x,
         b.graph().add(Multiply{.x = b.dy(), .mask = b.rows(op.mask), .y = b.like_rows(op.x), .scale = op.scale}));
}

void rule(const ChannelAffine& op, Backward& b) {
  ChannelAffine scaled{.x = b.dy(), .y = b.like_rows(op.x)};
  std::ranges::copy(op.scale, scaled.scale);
  b.give(op.x, b.graph().add(scaled));
}

void rule(const ScaleNoise& op, Backward& b) {
  if (b.wants(op.noise) || op.factor) refuse(b, "noise");
  b.give(op.mean, b.dy());
  b.give(op.log_variance, b.graph().add(ScaleNoise{.noise = b.rows(op.noise),
                                                   .log_variance = b.rows(op.log_variance),
                                                   .factor = b.dy(),
                                                   .y = b.like_rows(op.log_variance),
                                                   .scale = op.scale / 2}));
}

void rule(const Norm& op, Backward& b) {
  b.give(op.x, b.graph().add(NormGradient{
                   .dy = b.dy(), .x = b.rows(op.x), .statistics = b.rows(op.statistics), .dx = b.like_rows(op.x)}));
}

void rule(const Attention& op, Backward& b) {
  const AttentionGradient gradient{.dy = b.dy(),
                                   .x = b.rows(op.x),
                                   .squeeze = op.squeeze,
                                   .excite = op.excite,
                                   .hidden = b.rows(op.hidden),
                                   .gate = b.rows(op.gate),
                                   .dx = b.like_rows(op.x),
                                   .dsqueezed = b.like_rows(op.hidden),
                                   .dexcited = b.like_rows(op.gate),
                                   .activation = op.activation};
  b.give(op.x, b.graph().add(gradient));
  give_filter(b, op.squeeze, b.rows(op.pooled), gradient.dsqueezed);
  give_bias(b, op.squeeze_bias, gradient.dsqueezed);
  give_filter(b, op.excite, gradient.hidden, gradient.dexcited);
  give_bias(b, op.excite_bias, gradient.dexcited);
}

void rule(const Pool& op, Backward& b) {
  const Tensor dx = b.like_rows(op.x);
  if (op.kind == Pool::Kind::maximum) {
    if (op.window != Window{}) refuse(b, "a max pool other than 2x2");
    b.graph().add(MaxPoolGradient{.dy = b.dy(), .x = b.rows(op.x), .dx = dx});
  } else {
    b.graph().add(Upsample{.x = b.dy(), .y = dx, .divides = op.kind == Pool::Kind::mean, .window = op.window});
  }
  b.give(op.x, dx);
}

void rule(const Upsample& op, Backward& b) {
  const Pool::Kind kind = op.divides ? Pool::Kind::mean : Pool::Kind::sum;
  b.give(op.x, b.graph().add(Pool{.x = b.dy(), .y = b.like_rows(op.x), .kind = kind, .window = op.window}));
}

void rule(const Reflect& op, Backward& b) { b.give(op.x, b.graph().add(Reflect{.x = b.dy(), .y = b.like_rows(op.x)})); }

void rule(const RandomScale& op, Backward& b) {
  RandomScale again = op;
  again.x = b.dy();
  again.code = b.rows(op.code);
  again.y = b.like_rows(op.x);
  b.give(op.x, b.graph().add(again));
}

void rule(const PyramidPool& op, Backward& b) {
  b.give(op.x,
         b.graph().add(PyramidPoolGradient{.dy = b.dy(), .winners = b.rows(op.winners), .y = b.like_rows(op.x)}));
}

void rule(const Loss& op, Backward& b) {
  Graph& graph = b.graph();
  Loss twin = op;
  twin.value = {};
  if (b.wants(op.a)) b.give(op.a, graph.tensor(twin.da = graph.like(op.a)));
  if (b.wants(op.b)) b.give(op.b, graph.tensor(twin.db = graph.like(op.b)));
  graph.add(twin);
}

}  // namespace

void differentiate(const Kernel& kernel, Backward& backward) {
  std::visit([&](const auto& op) { rule(op, backward); }, kernel);
}

}  // namespace pmc
