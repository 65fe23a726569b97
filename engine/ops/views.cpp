// Slices and concatenations. They are not kernels, and gradients() itself moves gradients through them.

#include "pmc/engine/ops/building.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

Tensor concat(std::string_view op, const std::vector<Tensor>& parts, bool along_batch) {
  if (parts.empty()) throw Error(formatted("{}: there is nothing to join", op));
  if (parts.size() == 1) return parts.front();
  Graph& graph = common_graph(op, parts);
  require(parts.front().dtype() != DType::u8, op, "it does not join bytes", parts);
  Shape joined = parts.front().shape();
  Concat node{.parts = {parts.front()}, .regions = {whole(parts.front())}};
  for (const Tensor& part : std::span(parts).subspan(1)) {
    const Shape shape = part.shape();
    require(shape.h == joined.h && shape.w == joined.w && part.dtype() == parts.front().dtype() &&
                (along_batch ? shape.channels == joined.channels : shape.n == joined.n),
            op, "its parts may differ only along the joined dimension", parts);
    node.parts.push_back(part);
    if (along_batch) {
      node.regions.push_back(whole(part).inside({.first_image = joined.n}));
      joined.n += shape.n;
    } else {
      node.regions.push_back(whole(part).inside({.first_channel = joined.channels.padded()}));
      joined.channels = joined.channels + shape.channels;
    }
  }
  node.y = graph.temporary(joined, parts.front().dtype());
  return graph.add(std::move(node));
}

}  // namespace

Tensor slice(Tensor x, const TensorRegion& region) {
  if (region == whole(x)) return x;
  require(!region.empty() && intersect(region, whole(x)) == region && region.first_channel % kPack == 0 &&
              region.channels % kPack == 0,
          "slice", "its region must lie in x, on whole packs of channels", {x});
  const Shape from = x.shape();
  const Shape part{region.images, from.h, from.w, from.channels.slice(region.first_channel, region.channels)};
  return x.graph().add(Slice{.x = x, .y = x.graph().temporary(part, x.dtype()), .region = region});
}

Tensor slice_batch(Tensor x, int first, int count) { return slice(x, {first, count, 0, x.view().c}); }

Tensor concat_batch(const std::vector<Tensor>& parts) { return concat("concat_batch", parts, true); }

Tensor concat_channels(const std::vector<Tensor>& parts) { return concat("concat_channels", parts, false); }

Tensor detach(Tensor x) {
  return x.graph().add(Slice{.x = x, .y = x.graph().alias(x), .region = whole(x), .stops_gradient = true});
}

}  // namespace pmc
