// The ops on Boxes.

#include "pmc/engine/ops/building.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using namespace kernels;

BoxesOnMap on_map(std::string_view op, const Boxes& boxes, const Shape& map) {
  require(boxes.stride == 1 || boxes.stride == 2, op, "its boxes' stride must be 1 or 2", {boxes.values});
  const int trim = boxes.side / boxes.stride - map.h;
  require(map.w == map.h && map.n % boxes.values.shape().n == 0 && trim >= 0 && trim < boxes.least / boxes.stride, op,
          formatted("the least box must keep a pixel on a square map of whole batches, not {}", to_string(map)),
          {boxes.values});
  return {boxes.values, boxes.stride, trim};
}

Tensor weighted_box_mask(std::string_view op, const Boxes& boxes, const Shape& map, float power) {
  Graph& graph = boxes.values.graph();
  const Tensor mask = graph.temporary({boxes.values.shape().n, map.h, map.w, 1});
  return graph.add(BoxMask{.where = on_map(op, boxes, map), .y = mask, .power = power});
}

}  // namespace

Boxes bounding_boxes(Tensor mask, int least) {
  Graph& graph = graph_of("bounding_boxes", {mask});
  const auto [n, h, w, channels] = mask.shape();
  require(channels == 1 && h == w && h % 2 == 0 && least % 2 == 0 && least > 0 && least <= h, "bounding_boxes",
          "it takes a square mask of one channel, whose side is even like that of the least box, and no less", {mask});
  return {graph.add(BoundingBox{mask, graph.temporary({n, 1, 1, 4}, DType::f32), least}), h, least};
}

Tensor box_mask(const Boxes& boxes, int side) {
  return weighted_box_mask("box_mask", boxes, {boxes.values.shape().n, side, side, 1}, 0);
}

// Let a box cover the share f of the map. Centred in the box, divided by sqrt(f) and cleared outside, x has over the
// whole map the mean and variance that it had in the box. So the plain norm's kernels serve.
Tensor instance_norm_in(const Boxes& boxes, Tensor x) {
  constexpr auto kOp = "instance_norm_in";
  graph_of(kOp, {x});
  common_graph(kOp, {x, boxes.values});
  const Shape map = x.shape();
  const Tensor grown = weighted_box_mask(kOp, boxes, map, -0.5F), shrunk = weighted_box_mask(kOp, boxes, map, 0.5F);
  const Tensor inside = apply_mask(x, grown);
  const Tensor minus_mean = sum_over_pixels(inside, grown, -1.0F / static_cast<float>(map.h * map.w));
  return apply_mask(instance_norm(inside + spread_under_mask(minus_mean, grown, map.h, map.w)), shrunk);
}

Tensor pyramid_pool(const Boxes& boxes, Tensor x) {
  Graph& graph = graph_of("pyramid_pool", {x});
  common_graph("pyramid_pool", {x, boxes.values});
  require(x.shape().channels == 1 && x.view().area() <= 1 << 24, "pyramid_pool",
          "it takes a map of one channel and up to 4096x4096 pixels", {x});
  const Shape bins{x.shape().n, 1, PyramidPool::kBins, 1};
  const PyramidPool op{.x = x,
                       .where = on_map("pyramid_pool", boxes, x.shape()),
                       .y = graph.temporary(bins),
                       .winners = graph.temporary(bins, DType::f32)};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x,
           b.graph().add(PyramidPoolGradient{.dy = b.dy(), .winners = b.rows(op.winners), .y = b.like_rows(op.x)}));
  });
}

}  // namespace pmc
