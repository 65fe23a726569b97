// The ops that have no weights, and mix or move the pixels of each channel.

#include <algorithm>

#include "pmc/engine/ops/building.hpp"

namespace pmc {
namespace {

using namespace kernels;

void differentiate(const Pool& op, Backward& b) {
  const Tensor dx = b.like_rows(op.x);
  if (op.kind == Pool::Kind::maximum) {
    if (op.window != Window{}) b.refuse("a max pool other than 2x2");
    b.graph().add(MaxPoolGradient{.dy = b.dy(), .x = b.rows(op.x), .dx = dx});
  } else {
    b.graph().add(Upsample{.x = b.dy(), .y = dx, .divides = true, .window = op.window});
  }
  b.give(op.x, dx);
}

Tensor pool(std::string_view op, Tensor x, Pool::Kind kind, const Window& window) {
  Graph& graph = graph_of(op, {x});
  const auto [n, h, w, channels] = x.shape();
  require(window.size >= 2 && window.size <= Window::kLargest && window.stride >= 1 && window.padding >= 0 &&
              window.padding < window.size && window.size <= std::min(h, w) + 2 * window.padding,
          op, "its window must be 2 or 3 pixels wide, wider than the padding, and fit in the padded map", {x});
  const Tensor y = graph.temporary({n, window.places(h), window.places(w), channels});
  const Pool kernel{.x = x, .y = y, .kind = kind, .window = window};
  return graph.add(kernel, [kernel](Backward& b) { differentiate(kernel, b); });
}

}  // namespace

Tensor sum_over_pixels(Tensor x, Tensor mask, float scale) {
  Graph& graph = x.graph();
  const PixelSum op{
      .x = x, .mask = mask, .y = graph.temporary({x.shape().n, 1, 1, x.shape().channels}), .scale = scale};
  return graph.add(op, [op](Backward& b) {
    if (b.wants(op.mask)) b.refuse("a mask");
    b.give(op.x,
           b.graph().add(Multiply{.x = b.dy(), .mask = b.rows(op.mask), .y = b.like_rows(op.x), .scale = op.scale}));
  });
}

Tensor mean_over_pixels(Tensor x) {
  graph_of("mean_over_pixels", {x});
  return sum_over_pixels(x, {}, 1.0F / static_cast<float>(x.view().area()));
}

Tensor instance_norm(Tensor x) {
  Graph& graph = graph_of("instance_norm", {x});
  const Tensor statistics = graph.temporary({x.shape().n, 1, 2, x.shape().channels}, graph.wide());
  const Norm op{.x = x, .y = graph.like(x), .statistics = statistics};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x, b.graph().add(NormGradient{
                     .dy = b.dy(), .x = b.rows(op.x), .statistics = b.rows(op.statistics), .dx = b.like_rows(op.x)}));
  });
}

Tensor average_pool(Tensor x, Window window) { return pool("average_pool", x, Pool::Kind::mean, window); }

Tensor max_pool(Tensor x, Window window) { return pool("max_pool", x, Pool::Kind::maximum, window); }

Tensor upsample_nearest(Tensor x) {
  Graph& graph = graph_of("upsample_nearest", {x});
  const auto [n, h, w, channels] = x.shape();
  const Upsample op{.x = x, .y = graph.temporary({n, 2 * h, 2 * w, channels})};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x, b.graph().add(Pool{.x = b.dy(), .y = b.like_rows(op.x), .kind = Pool::Kind::sum}));
  });
}

Tensor reflection_pad(Tensor x, int border) {
  Graph& graph = graph_of("reflection_pad", {x});
  const auto [n, h, w, channels] = x.shape();
  require(border >= 0 && border < std::min(h, w), "reflection_pad", "its border must be narrower than the map", {x});
  const Reflect op{.x = x, .y = graph.temporary({n, h + 2 * border, w + 2 * border, channels})};
  return graph.add(op,
                   [op](Backward& b) { b.give(op.x, b.graph().add(Reflect{.x = b.dy(), .y = b.like_rows(op.x)})); });
}

}  // namespace pmc
