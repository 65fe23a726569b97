// The ops on pictures and their masks.

#include "pmc/engine/ops/building.hpp"

namespace pmc {

using namespace kernels;

Tensor random_shift(Tensor x, int reach, Tensor code, int stream) {
  constexpr auto kOp = "random_shift";
  Graph& graph = graph_of(kOp, {x, code});
  require(reach >= 0 && reach <= x.shape().h && code.shape().n == x.shape().n && code.view().area() == 1, kOp,
          "it takes a reach within the height, and a code of one pixel for each image", {x, code});
  const RandomShift op{
      .x = x, .code = detach(code), .y = graph.like(x), .reach = reach, .stream = static_cast<std::uint32_t>(stream)};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x, b.graph().add(RandomShift{b.dy(), b.rows(op.code), b.like_rows(op.x), op.reach, op.stream, -1}));
  });
}

Tensor scale_detail(Tensor picture, float grey, float colour) {
  Graph& graph = graph_of("scale_detail", {picture});
  require(picture.shape().channels == 3, "scale_detail", "it takes three channels", {picture});
  const ScaleDetail op{.x = picture, .y = graph.like(picture), .grey = grey, .colour = colour};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x, b.graph().add(ScaleDetail{b.dy(), b.like_rows(op.x), op.grey, op.colour}));
  });
}

Tensor height_bands(Tensor mask, int batch) {
  Graph& graph = graph_of("height_bands", {mask});
  const auto [n, h, w, channels] = mask.shape();
  require(channels == 1 && batch > 0 && batch % n == 0, "height_bands",
          "the mask must have one channel, and divide the batch", {mask});
  return graph.add(HeightBands{.mask = detach(mask), .y = graph.temporary({batch, h, w, kPack})});
}

}  // namespace pmc
