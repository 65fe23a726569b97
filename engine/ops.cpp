#include "pmc/engine/ops.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pmc/kernels/error.hpp"

namespace pmc {
namespace {

using namespace kernels;

void require(bool holds, std::string_view op, std::string_view rule, const std::vector<Tensor>& operands) {
  if (holds) return;
  std::string message = fmt::format("{}: {}, but it was given", op, rule);
  for (const Tensor& operand : operands) {
    message += fmt::format(" {} {}", name_of(operand.dtype()), to_string(operand.shape()));
  }
  const std::string& label = operands.front().graph().label();
  throw Error(label.empty() ? message : fmt::format("{} (in or after {})", message, label));
}

/// The graph of operands that must all be activations.
Graph& graph_of(std::string_view op, const std::vector<Tensor>& operands) {
  Graph& graph = operands.front().graph();
  for (const Tensor& operand : operands) {
    require(&operand.graph() == &graph, op, "its operands must be of one graph", operands);
    require(operand.dtype() == graph.compute(), op, "its operands must be of the compute type", operands);
  }
  return graph;
}

void require_alike(std::string_view op, const std::vector<Tensor>& operands) {
  const Tensor first = operands.front();
  const auto alike = [&](const Tensor& other) {
    return other.shape() == first.shape() && other.dtype() == first.dtype();
  };
  require(std::ranges::all_of(operands, alike), op, "its operands must have one shape and type", operands);
}

/// The channels along a filter's first dimension, which only its declaration knows without their padding.
Channels rows_of(std::string_view op, Tensor filter) {
  const Graph& graph = filter.graph();
  const Parameter* parameter = graph.parameter_of(filter);
  require(parameter != nullptr && parameter->kind != Parameter::Kind::bias, op, "its filter must be a parameter",
          {filter});
  return parameter->rows;
}

void require_bias(std::string_view op, Tensor bias, const Channels& channels) {
  require(bias.shape() == Shape{.channels = channels} && bias.dtype() == bias.graph().wide(), op,
          fmt::format("its bias must be {} wide values", channels.count()), {bias});
}

void require_geometry(std::string_view op, const ConvGeometry& geometry, Tensor filter) {
  const Shape taps = filter.shape();
  require(geometry.stride >= 1 && geometry.pad_h >= 0 && geometry.pad_w >= 0 && geometry.pad_h < taps.h &&
              geometry.pad_w < taps.w,
          op, "its stride must be positive and its padding less than the filter", {filter});
}

Tensor multiply(std::string_view op, Tensor x, Tensor mask, const Shape& result) {
  Graph& graph = graph_of(op, {x, mask});
  const Shape cover = mask.shape();
  const Tensor y = graph.temporary(result);
  require(cover.channels == 1 && result.n % cover.n == 0 && cover.h % result.h == 0 &&
              cover.w == cover.h / result.h * result.w,
          op, "the mask must have one channel, divide the batch and be a whole multiple of the map", {y, mask});
  return graph.add(Multiply{.x = x, .mask = mask, .y = y});
}

Tensor pool(std::string_view op, Tensor x, Pool::Kind kind, const Window& window) {
  Graph& graph = graph_of(op, {x});
  const auto [n, h, w, channels] = x.shape();
  require(window.size >= 2 && window.size <= Window::kLargest && window.stride >= 1 && window.padding >= 0 &&
              window.padding < window.size && window.size <= std::min(h, w) + 2 * window.padding,
          op, "its window must be 2 or 3 pixels wide, wider than the padding, and fit in the padded map", {x});
  const Tensor y = graph.temporary({n, window.places(h), window.places(w), channels});
  return graph.add(Pool{.x = x, .y = y, .kind = kind, .window = window});
}

Tensor concat(std::string_view op, const std::vector<Tensor>& parts, bool along_batch) {
  if (parts.empty()) throw Error(fmt::format("{}: there is nothing to join", op));
  if (parts.size() == 1) return parts.front();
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
  Graph& graph = parts.front().graph();
  node.y = graph.temporary(joined, parts.front().dtype());
  return graph.add(std::move(node));
}

Tensor loss(Graph& graph, Loss kernel, double weight, double divisor) {
  kernel.value = graph.temporary({.channels = 1}, graph.wide());
  kernel.scale = static_cast<float>(weight / divisor);
  return graph.add(kernel);
}

double count_of(Tensor x) { return static_cast<double>(x.shape().pixels() * x.shape().channels.count()); }

Tensor loss_toward(std::string_view op, Loss::Kind kind, Tensor x, float target, float weight) {
  Graph& graph = graph_of(op, {x});
  const int channels = x.shape().channels.count();
  require(x.shape().channels == channels, op, "x must have no padding between its channels", {x});
  return loss(graph, {.a = x, .kind = kind, .target = target, .channels = channels}, weight, count_of(x));
}

BoxesOnMap on_map(std::string_view op, const Boxes& boxes, const Shape& map) {
  require(boxes.stride == 1 || boxes.stride == 2, op, "its boxes' stride must be 1 or 2", {boxes.values});
  const int trim = boxes.side / boxes.stride - map.h;
  require(map.w == map.h && map.n % boxes.values.shape().n == 0 && trim >= 0 && trim < boxes.least / boxes.stride, op,
          fmt::format("the least box must keep a pixel on a square map of whole batches, not {}", to_string(map)),
          {boxes.values});
  return {boxes.values, boxes.stride, trim};
}

Tensor weighted_box_mask(std::string_view op, const Boxes& boxes, const Shape& map, float power) {
  Graph& graph = boxes.values.graph();
  const Tensor mask = graph.temporary({boxes.values.shape().n, map.h, map.w, 1});
  return graph.add(BoxMask{.where = on_map(op, boxes, map), .y = mask, .power = power});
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
  return graph.add(Conv{.x = x, .filter = filter, .y = graph.temporary(out), .geometry = geometry});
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
  return graph.add(ConvDataGradient{.dy = x, .filter = filter, .dx = graph.temporary(out), .geometry = geometry});
}

Tensor add_bias(Tensor x, Tensor bias) {
  Graph& graph = graph_of("add_bias", {x});
  require_bias("add_bias", bias, x.shape().channels);
  return graph.add(Pointwise{.x = x, .y = graph.like(x), .epilogue = {.bias = bias}});
}

Tensor operator+(Tensor a, Tensor b) {
  require_alike("add", {a, b});
  return a.graph().add(Pointwise{.x = a, .y = a.graph().like(a), .epilogue = {.addend = b}});
}

Tensor activate(Tensor x, Activation activation) {
  Graph& graph = graph_of("activate", {x});
  require(activation.slope >= 0, "activate", "a rectifier's slope must not be negative", {x});
  return graph.add(Pointwise{.x = x, .y = graph.like(x), .epilogue = {.activation = activation}});
}

Tensor channel_affine(Tensor x, std::span<const float> scale, std::span<const float> shift) {
  Graph& graph = graph_of("channel_affine", {x});
  require(x.shape().channels == static_cast<int>(scale.size()) && shift.size() == scale.size() && scale.size() <= kPack,
          "channel_affine", "it takes up to 8 channels, with a scale and a shift for each", {x});
  ChannelAffine kernel{.x = x, .y = graph.like(x)};
  std::ranges::copy(scale, kernel.scale);
  std::ranges::copy(shift, kernel.shift);
  return graph.add(kernel);
}

Tensor cast(Tensor x, DType dtype) {
  if (x.dtype() == dtype) return x;
  Graph& graph = x.graph();
  require(std::minmax({x.dtype(), dtype}) == std::minmax({graph.compute(), graph.wide()}), "cast",
          "it converts between the wide type and the compute type", {x});
  return graph.add(Copy{.x = x, .y = graph.temporary(x.shape(), dtype)});
}

Tensor apply_mask(Tensor x, Tensor mask) { return multiply("apply_mask", x, mask, x.shape()); }

Tensor spread_under_mask(Tensor vector, Tensor mask, int height, int width) {
  require(vector.view().area() == 1, "spread_under_mask", "it spreads a map of one pixel", {vector});
  return multiply("spread_under_mask", vector, mask, {vector.shape().n, height, width, vector.shape().channels});
}

Tensor mean_over_pixels(Tensor x) {
  Graph& graph = graph_of("mean_over_pixels", {x});
  const Tensor mean = graph.temporary({x.shape().n, 1, 1, x.shape().channels});
  return graph.add(PixelSum{.x = x, .y = mean, .scale = 1.0F / static_cast<float>(x.view().area())});
}

Tensor instance_norm(Tensor x) {
  Graph& graph = graph_of("instance_norm", {x});
  const Tensor statistics = graph.temporary({x.shape().n, 1, 2, x.shape().channels}, graph.wide());
  return graph.add(Norm{.x = x, .y = graph.like(x), .statistics = statistics});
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
  require_bias(kOp, squeeze_bias, inner.channels);
  require_bias(kOp, excite_bias, outer.channels);
  return graph.add(Attention{.x = x,
                             .squeeze = squeeze,
                             .squeeze_bias = squeeze_bias,
                             .excite = excite,
                             .excite_bias = excite_bias,
                             .y = graph.like(x),
                             .pooled = graph.temporary(outer),
                             .hidden = graph.temporary(inner),
                             .gate = graph.temporary(outer),
                             .activation = activation});
}

Tensor average_pool(Tensor x, Window window) { return pool("average_pool", x, Pool::Kind::mean, window); }

Tensor max_pool(Tensor x, Window window) { return pool("max_pool", x, Pool::Kind::maximum, window); }

Tensor upsample_nearest(Tensor x) {
  Graph& graph = graph_of("upsample_nearest", {x});
  const auto [n, h, w, channels] = x.shape();
  return graph.add(Upsample{.x = x, .y = graph.temporary({n, 2 * h, 2 * w, channels})});
}

Tensor sample_gaussian(Tensor mean, Tensor log_variance, Tensor noise) {
  Graph& graph = graph_of("sample_gaussian", {mean, log_variance, noise});
  require_alike("sample_gaussian", {mean, log_variance, noise});
  return graph.add(ScaleNoise{.noise = noise, .log_variance = log_variance, .mean = mean, .y = graph.like(mean)});
}

Tensor reflection_pad(Tensor x, int border) {
  Graph& graph = graph_of("reflection_pad", {x});
  const auto [n, h, w, channels] = x.shape();
  require(border >= 0 && border < std::min(h, w), "reflection_pad", "its border must be narrower than the map", {x});
  return graph.add(Reflect{.x = x, .y = graph.temporary({n, h + 2 * border, w + 2 * border, channels})});
}

Tensor random_scale(Tensor x, std::span<const float> factors, Tensor code, int stream) {
  constexpr auto kOp = "random_scale";
  const std::vector<Tensor> operands = code ? std::vector{x, code} : std::vector{x};
  Graph& graph = graph_of(kOp, operands);
  require(!factors.empty() && factors.size() <= RandomScale::kMostFactors &&
              (!code || (code.shape().n == x.shape().n && code.view().area() == 1)),
          kOp, "it takes 1 to 3 factors, and a code of one pixel for each image", operands);
  // Only the code's signs count, so it has no gradient.
  RandomScale kernel{.x = x,
                     .code = code ? detach(code) : code,
                     .y = graph.like(x),
                     .count = static_cast<std::uint32_t>(factors.size()),
                     .stream = static_cast<std::uint32_t>(stream)};
  std::ranges::copy(factors, kernel.factors);
  return graph.add(kernel);
}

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
  const Shape map = x.shape();
  const Tensor grown = weighted_box_mask(kOp, boxes, map, -0.5F), shrunk = weighted_box_mask(kOp, boxes, map, 0.5F);
  const Tensor inside = multiply(kOp, x, grown, map);
  Graph& graph = x.graph();
  const Tensor minus_mean = graph.add(PixelSum{.x = inside,
                                               .mask = grown,
                                               .y = graph.temporary({map.n, 1, 1, map.channels}),
                                               .scale = -1.0F / static_cast<float>(map.h * map.w)});
  return apply_mask(instance_norm(inside + spread_under_mask(minus_mean, grown, map.h, map.w)), shrunk);
}

Tensor pyramid_pool(const Boxes& boxes, Tensor x) {
  Graph& graph = graph_of("pyramid_pool", {x});
  require(x.shape().channels == 1 && x.view().area() <= 1 << 24, "pyramid_pool",
          "it takes a map of one channel and up to 4096x4096 pixels", {x});
  const Shape bins{x.shape().n, 1, PyramidPool::kBins, 1};
  return graph.add(PyramidPool{.x = x,
                               .where = on_map("pyramid_pool", boxes, x.shape()),
                               .y = graph.temporary(bins),
                               .winners = graph.temporary(bins, DType::f32)});
}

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

Tensor squared_loss(Tensor x, float target, float weight) {
  return loss_toward("squared_loss", Loss::Kind::squared, x, target, weight);
}

Tensor logistic_loss(Tensor x, float target, float weight) {
  return loss_toward("logistic_loss", Loss::Kind::logistic, x, target, weight);
}

Tensor absolute_loss(Tensor a, Tensor b, float weight) {
  require_alike("absolute_loss", {a, b});
  return loss(graph_of("absolute_loss", {a, b}), {.a = a, .b = b, .kind = Loss::Kind::absolute}, weight, count_of(a));
}

Tensor kl_loss(Tensor mean, Tensor log_variance, float weight) {
  require_alike("kl_loss", {mean, log_variance});
  return loss(graph_of("kl_loss", {mean, log_variance}), {.a = mean, .b = log_variance, .kind = Loss::Kind::kl}, weight,
              mean.shape().n);
}

void assign(Tensor state, Tensor value) {
  Graph& graph = state.graph();
  require(graph.value(state.id()).role == Role::state && state.shape() == value.shape() && value.dtype() != DType::u8,
          "assign", "it stores numbers in state of their shape", {state, value});
  graph.add(Copy{.x = value, .y = state});
}

void output(const std::string& name, Tensor value) { assign(value.graph().state(name, value.shape()), value); }

void blend(Tensor average, Tensor x, Tensor rate) {
  Graph& graph = x.graph();
  const auto wide = [&](Tensor tensor) { return tensor.dtype() == graph.wide(); };
  require(graph.value(average.id()).role != Role::temporary && average.shape() == x.shape() && wide(average) &&
              wide(x) && wide(rate),
          "blend", "it keeps a wide average of a tensor of the same shape", {average, x, rate});
  graph.add(Blend{x, average, rate});
}

}  // namespace pmc
