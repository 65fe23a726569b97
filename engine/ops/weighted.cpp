// The ops that have weights.

#include "pmc/engine/ops/building.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using namespace kernels;

/// The channels along a filter's first dimension, which only its declaration knows without their padding.
Channels rows_of(std::string_view op, Tensor filter) {
  const Graph& graph = filter.graph();
  const Parameter* parameter = graph.parameter_of(filter);
  require(parameter != nullptr && parameter->kind != Parameter::Kind::bias, op, "its filter must be a parameter",
          {filter});
  return parameter->rows;
}

void require_bias(std::string_view op, Tensor x, Tensor bias, const Channels& channels) {
  const DType wide = common_graph(op, {x, bias}).wide();
  require(bias.shape() == Shape{.channels = channels} && bias.dtype() == wide, op,
          formatted("its bias must be {} wide values", channels.count()), {bias});
}

void require_geometry(std::string_view op, const ConvGeometry& geometry, Tensor filter) {
  const Shape taps = filter.shape();
  require(geometry.stride >= 1 && geometry.pad_h >= 0 && geometry.pad_w >= 0 && geometry.pad_h < taps.h &&
              geometry.pad_w < taps.w,
          op, "its stride must be positive and its padding less than the filter", {filter});
}

void give_filter(Backward& b, const View& filter, const View& x, const View& dy, const ConvGeometry& geometry = {}) {
  Graph& graph = b.graph();
  b.give_weight(filter,
                graph.add(ConvWeightGradient{.x = x, .dy = dy, .dfilter = graph.like(filter), .geometry = geometry}));
}

void give_bias(Backward& b, const View& bias, const View& dy) {
  b.give_weight(bias, b.graph().add(BiasGradient{.dy = dy, .dbias = b.graph().like(bias)}));
}

void differentiate(const Attention& op, Backward& b) {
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

}  // namespace

Tensor conv(Tensor x, Tensor filter, ConvGeometry geometry) {
  Graph& graph = graph_of("conv", {x, filter});
  const Shape in = x.shape(), taps = filter.shape();
  require_geometry("conv", geometry, filter);
  require(taps.channels == in.channels, "conv", "the filter's columns must be x's channels", {x, filter});
  const int spare_h = in.h + 2 * geometry.pad_h - taps.h, spare_w = in.w + 2 * geometry.pad_w - taps.w;
  require(spare_h >= 0 && spare_w >= 0, "conv", "the filter must fit in the padded map", {x, filter});
  const Shape out{in.n, spare_h / geometry.stride + 1, spare_w / geometry.stride + 1, rows_of("conv", filter)};
  const Conv op{.x = x, .filter = filter, .y = graph.temporary(out), .geometry = geometry};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x, b.graph().add(ConvDataGradient{
                     .dy = b.dy(), .filter = op.filter, .dx = b.like_rows(op.x), .geometry = op.geometry}));
    give_filter(b, op.filter, b.rows(op.x), b.dy(), op.geometry);
  });
}

Tensor conv_transposed(Tensor x, Tensor filter, ConvGeometry geometry, int output_padding) {
  constexpr auto kOp = "conv_transposed";
  Graph& graph = graph_of(kOp, {x, filter});
  const Shape in = x.shape(), taps = filter.shape();
  require_geometry(kOp, geometry, filter);
  require(rows_of(kOp, filter) == in.channels, kOp, "the filter's rows must be x's channels", {x, filter});
  require(output_padding >= 0 && output_padding < geometry.stride, kOp,
          "its output padding must be less than its stride", {x, filter});
  const Shape out{in.n, (in.h - 1) * geometry.stride + taps.h - 2 * geometry.pad_h + output_padding,
                  (in.w - 1) * geometry.stride + taps.w - 2 * geometry.pad_w + output_padding, taps.channels};
  const ConvDataGradient op{.dy = x, .filter = filter, .dx = graph.temporary(out), .geometry = geometry};
  return graph.add(op, [op](Backward& b) {
    b.give(op.dy,
           b.graph().add(Conv{.x = b.dy(), .filter = op.filter, .y = b.like_rows(op.dy), .geometry = op.geometry}));
    give_filter(b, op.filter, b.dy(), b.rows(op.dy), op.geometry);
  });
}

Tensor add_bias(Tensor x, Tensor bias) {
  Graph& graph = graph_of("add_bias", {x});
  require_bias("add_bias", x, bias, x.shape().channels);
  const Pointwise op{.x = x, .y = graph.like(x), .epilogue = {.bias = bias}};
  return graph.add(op, [op](Backward& b) {
    b.give(op.x, b.dy());
    give_bias(b, op.epilogue.bias, b.dy());
  });
}

Tensor channel_attention(Tensor x, const AttentionWeights& weights, Activation activation) {
  constexpr auto kOp = "channel_attention";
  const auto& [squeeze, squeeze_bias, excite, excite_bias] = weights;
  Graph& graph = graph_of(kOp, {x, squeeze, excite});
  const Shape outer{x.shape().n, 1, 1, x.shape().channels}, inner{outer.n, 1, 1, rows_of(kOp, squeeze)};
  require(squeeze.shape() == Shape{inner.channels.padded(), 1, 1, outer.channels} &&
              excite.shape() == Shape{outer.channels.padded(), 1, 1, inner.channels} &&
              rows_of(kOp, excite) == outer.channels,
          kOp, "its matrices must lead from x's channels and back", {x, squeeze, excite});
  require_bias(kOp, x, squeeze_bias, inner.channels);
  require_bias(kOp, x, excite_bias, outer.channels);
  require_activation(kOp, activation, x);
  const Attention op{.x = x,
                     .squeeze = squeeze,
                     .squeeze_bias = squeeze_bias,
                     .excite = excite,
                     .excite_bias = excite_bias,
                     .y = graph.like(x),
                     .pooled = graph.temporary(outer),
                     .hidden = graph.temporary(inner),
                     .gate = graph.temporary(outer),
                     .activation = activation};
  return graph.add(op, [op](Backward& b) { differentiate(op, b); });
}

}  // namespace pmc
