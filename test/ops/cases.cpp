#include "pmc/test/ops/cases.hpp"

#include <array>

#include "pmc/kernels/format.hpp"
#include "pmc/layers/blocks.hpp"
#include "pmc/layers/cascade.hpp"

namespace pmc::test {
namespace {

using namespace layers;
using In = CaseInputs;

std::string describe(const Shape& x, const ConvLayer& layer) {
  return formatted("{0}x{0} stride {1}, {2} to {3}", layer.kernel, layer.stride, to_string(x), layer.outputs);
}

OpCase convolution(const Shape& x, const ConvLayer& layer) {
  return {"conv " + describe(x, layer), [=](In& in) { return conv(in.scope(), in.variable(x), layer); }};
}

OpCase oblong(const Shape& x, int outputs, int height, int width) {
  return {formatted("conv {}x{}, {} to {}", height, width, to_string(x), outputs), [=](In& in) {
            return pmc::conv(in.variable(x), in.scope().filter(outputs, x.channels, height, width),
                             {.pad_h = height / 2, .pad_w = width / 2});
          }};
}

OpCase average(const Shape& x, const Window& window) {
  return {formatted("average pool {0}x{0} stride {1} {2}", window.size, window.stride, to_string(x)),
          [=](In& in) { return average_pool(in.variable(x), window); }};
}

/// The gradient reaches only what is added, since these windows have none.
OpCase maximum(const Shape& x, const Window& window) {
  return {formatted("max pool {0}x{0} stride {1} {2}", window.size, window.stride, to_string(x)), [=](In& in) {
            const Tensor pooled = max_pool(in.constant(x), window);
            return pooled + in.variable(pooled.shape());
          }};
}

OpCase transposed(const Shape& x, const ConvLayer& layer) {
  return {"transposed " + describe(x, layer),
          [=](In& in) { return conv_transposed(in.scope(), in.variable(x), layer); }};
}

OpCase unary(const std::string& name, const Shape& x, const std::function<Tensor(Tensor)>& op) {
  return {name + " " + to_string(x), [=](In& in) { return op(in.variable(x)); }};
}

OpCase binary(const std::string& name, const Shape& x, const std::function<Tensor(Tensor, Tensor)>& op) {
  return {name + " " + to_string(x), [=](In& in) {
            const Tensor a = in.variable(x);
            return op(a, in.variable(x));
          }};
}

OpCase layer(const std::string& name, const Shape& x, const std::function<Tensor(const Scope&, Tensor)>& op) {
  return {name + " " + to_string(x), [=](In& in) { return op(in.scope(), in.variable(x)); }};
}

OpCase condition(int batch, int size, int step, bool use_maps) {
  return {formatted("condition {} at 1/{}{}", size, step, use_maps ? " with maps" : ""), [=](In& in) {
            const Tensor crops = in.crops(batch, size * step);
            Graph& graph = crops.graph();
            const Tensor image = graph.temporary({batch, size, size, 3}),
                         mask = graph.temporary({batch, size, size, 1});
            const Tensor planes = graph.temporary({2 * batch, size, size, kernels::condition_planes(use_maps)});
            graph.add(kernels::Condition{crops, image, mask, planes, use_maps});
            const Tensor all = concat_channels({concat_batch({image, image}), planes});
            return inject(all, in.variable({2 * batch, 1, 1, 5}), mask);
          }};
}

/// Around two people, for a batch of four on a map that a stride of 2 and then `trim` have shrunk.
OpCase in_boxes(const std::string& name, int size, int trim, int channels,
                const std::function<Tensor(const Boxes&, Tensor)>& op) {
  return {formatted("{} in boxes at {} less {}", name, size, trim), [=](In& in) {
            const Tensor crops = in.crops(2, size);
            Graph& graph = crops.graph();
            const Tensor mask = graph.temporary({2, size, size, 1});
            graph.add(kernels::Condition{crops, graph.temporary({2, size, size, 3}), mask,
                                         graph.temporary({2, size, size, kernels::condition_planes(false)}), false});
            Boxes boxes = bounding_boxes(mask, 16);
            boxes.stride = 2;
            return op(boxes, in.variable({4, size / 2 - trim, size / 2 - trim, channels}));
          }};
}

std::vector<OpCase> make_cases() {
  return {
      convolution({2, 5, 7, 11}, {.outputs = 13, .kernel = 3}),
      convolution({1, 18, 21, 16}, {.outputs = 24, .kernel = 3}),
      convolution({3, 4, 4, 24}, {.outputs = 40, .kernel = 5}),
      convolution({2, 17, 13, 16}, {.outputs = 16, .kernel = 5, .bias = false}),
      convolution({2, 3, 5, 36}, {.outputs = 9, .kernel = 1}),
      convolution({2, 10, 9, 3}, {.outputs = 20, .kernel = 4, .stride = 2, .padding = 1}),
      convolution({2, 7, 6, 16}, {.outputs = 1, .kernel = 4, .padding = 1}),
      convolution({1, 9, 8, 8}, {.outputs = 8, .kernel = 3, .stride = 2, .padding = 0}),
      convolution({1, 5, 5, 8}, {.outputs = 8, .kernel = 1, .stride = 2}),
      transposed({2, 3, 5, 20}, {.outputs = 3, .kernel = 4, .stride = 2, .padding = 1}),
      transposed({1, 4, 4, 16}, {.outputs = 24, .kernel = 4, .stride = 2, .padding = 1, .bias = false}),
      transposed({2, 3, 4, 16}, {.outputs = 12, .kernel = 3, .stride = 2, .output_padding = 1}),
      transposed({2, 1, 1, 16}, {.outputs = 16, .kernel = 4, .stride = 2, .padding = 1}),
      convolution({2, 2, 2, 16}, {.outputs = 16, .kernel = 4, .stride = 2, .padding = 1}),
      convolution({1, 13, 12, 11}, {.outputs = 3, .kernel = 7, .padding = 0}),
      convolution({1, 14, 15, 16}, {.outputs = 16, .kernel = 3, .padding = 0}),
      convolution({2, 9, 8, 8}, {.outputs = 16, .kernel = 4, .stride = 2, .padding = 2}),
      convolution({2, 3, 3, 16}, {.outputs = 8, .kernel = 4, .padding = 2}),
      layer("linear", {3, 1, 1, 44}, [](const Scope& scope, Tensor x) { return linear(scope, x, 5); }),
      oblong({2, 5, 6, 9}, 10, 1, 3),
      oblong({1, 4, 4, 16}, 8, 3, 1),
      oblong({1, 6, 9, 16}, 24, 1, 7),
      oblong({2, 9, 5, 8}, 16, 7, 1),
      layer("transposed with tanh", {2, 4, 3, 8},
            [](const Scope& scope, Tensor x) {
              const ConvLayer up{.outputs = 3, .kernel = 4, .stride = 2, .padding = 1};
              return activate(conv_transposed(scope, x, up), Activation::tanh());
            }),
      layer("shared weights", {2, 4, 4, 8},
            [](const Scope& scope, Tensor x) { return residual_block(scope, residual_block(scope, x)); }),

      unary("leaky relu", {2, 3, 5, 11}, lrelu),
      unary("relu", {1, 7, 3, 8}, [](Tensor x) { return activate(x, Activation::relu()); }),
      unary("tanh", {2, 3, 3, 3}, [](Tensor x) { return activate(x, Activation::tanh()); }),
      binary("add", {3, 5, 2, 17}, [](Tensor a, Tensor b) { return a + b; }),
      unary("channel affine", {2, 5, 3, 3},
            [](Tensor x) { return channel_affine(x, std::array{2.0F, -1.0F, 0.5F}, std::array{0.1F, 0.2F, -3.0F}); }),
      unary("mean", {3, 5, 7, 20}, mean_over_pixels),
      unary("mean", {1, 48, 47, 8}, mean_over_pixels),
      average({2, 7, 6, 12}, {}),
      average({2, 7, 6, 20}, {.size = 3, .stride = 2, .padding = 1}),
      average({1, 5, 4, 8}, {.size = 3, .stride = 1, .padding = 1}),
      maximum({2, 9, 8, 20}, {.size = 3, .stride = 2}),
      maximum({1, 4, 5, 8}, {.size = 3, .stride = 1, .padding = 1}),
      unary("max pool", {2, 6, 9, 12}, [](Tensor x) { return max_pool(x); }),
      unary("max pool of ties", {1, 6, 6, 8}, [](Tensor x) { return max_pool(upsample_nearest(x)); }),
      unary("upsample", {2, 3, 5, 3}, upsample_nearest),
      {"mask", [](In& in) { return apply_mask(in.variable({4, 5, 7, 3}), in.constant({2, 5, 7, 1})); }},
      {"gaussian",
       [](In& in) {
         const Tensor mean = in.variable({3, 1, 1, 12}), log_variance = in.variable({3, 1, 1, 12});
         return sample_gaussian(mean, log_variance, in.constant({3, 1, 1, 12}));
       }},

      unary("norm", {2, 5, 3, 11}, instance_norm),
      unary("norm with leaky relu", {3, 4, 4, 72}, [](Tensor x) { return lrelu(instance_norm(x)); }),
      unary("norm with leaky relu", {1, 47, 49, 16}, [](Tensor x) { return lrelu(instance_norm(x)); }),
      unary(
          "norm far from zero", {1, 33, 31, 2},
          [](Tensor x) { return instance_norm(channel_affine(x, std::array{1.0F, 1.0F}, std::array{50.0F, -20.0F})); }),
      layer("attention", {2, 5, 3, 20}, attention),
      layer("attention", {1, 37, 35, 8}, attention),
      layer("attention", {3, 2, 2, 200}, attention),
      layer("attention", {2, 47, 45, 20}, attention),
      {"injection",
       [](In& in) {
         const Tensor x = in.variable({4, 3, 5, 11}), z = in.variable({4, 1, 1, 16});
         return inject(x, z, in.constant({2, 12, 20, 1}));
       }},
      {"injected beside a skip",
       [](In& in) {
         const Tensor x = in.variable({4, 6, 4, 11}), z = in.variable({4, 1, 1, 16});
         const Tensor both = inject(x, z, in.constant({2, 12, 8, 1}));
         return average_pool(x) + conv(in.scope(), both, {.outputs = 11, .kernel = 4, .stride = 2, .padding = 1});
       }},
      condition(2, 7, 1, true),
      condition(1, 5, 4, true),
      condition(2, 6, 2, false),

      unary("reflection", {2, 5, 7, 11}, [](Tensor x) { return reflection_pad(x, 3); }),
      unary("reflection", {3, 2, 3, 8}, [](Tensor x) { return slice_batch(reflection_pad(x, 1), 1, 2); }),
      {"dropout",
       [](In& in) {
         const Tensor x = in.variable({3, 5, 4, 11});
         return slice_batch(random_scale(x, std::array{0.0F, 2.0F}, in.constant({3, 1, 1, 35}), 4), 1, 2);
       }},
      unary("noise with no code", {2, 5, 7, 1},
            [](Tensor x) { return random_scale(x, std::array{-1.0F, 0.25F, 1.0F}, {}, 0); }),
      {"shift",
       [](In& in) {
         const Tensor x = in.variable({3, 5, 6, 11});
         return slice_batch(random_shift(x, 2, in.constant({3, 1, 1, 9}), 1), 1, 2);
       }},
      unary("detail", {2, 5, 7, 3}, [](Tensor x) { return scale_detail(x, 2.5F, 0.5F); }),
      {"bands", [](In& in) { return height_bands(in.constant({2, 9, 4, 1}), 4) + in.variable({4, 9, 4, 8}); }},
      in_boxes("mask", 20, 0, 3, [](const Boxes& boxes, Tensor x) { return apply_mask(x, box_mask(boxes, 10)); }),
      in_boxes("norm", 32, 2, 11, instance_norm_in),
      in_boxes("pyramid", 32, 6, 1, pyramid_pool),
      in_boxes("pyramid", 96, 1, 1,
               [](const Boxes& boxes, Tensor x) { return slice_batch(pyramid_pool(boxes, x), 2, 2); }),

      layer("residual block", {2, 5, 6, 12}, residual_block),
      layer("msrb", {2, 6, 5, 12}, msrb),
      layer("carb", {2, 5, 7, 20}, carb),
      layer("gradient for half the batch", {4, 6, 6, 8},
            [](const Scope& scope, Tensor x) { return slice_batch(lrelu(instance_norm(carb(scope, x))), 1, 2); }),
      {"gradient for part of a masked batch",
       [](In& in) {
         const Tensor x = in.variable({4, 3, 3, 8});
         return slice_batch(apply_mask(x, in.constant({2, 3, 3, 1})), 1, 2);
       }},
      binary("slices of concatenations", {2, 3, 3, 12},
             [](Tensor a, Tensor b) {
               const Tensor bent = lrelu(a),
                            grid = concat_batch({concat_channels({bent, b}), concat_channels({b, bent})});
               return slice(activate(grid, Activation::tanh()), {1, 2, 8, 16}) + slice(grid, {0, 2, 8, 16});
             }),

      unary("lsgan loss", {2, 7, 5, 1}, [](Tensor x) { return squared_loss(x, 1, 0.7F); }),
      unary("logistic loss", {2, 1, 21, 1}, [](Tensor x) { return logistic_loss(x, 1, 0.5F); }),
      binary("l1 loss", {2, 9, 7, 3}, [](Tensor a, Tensor b) { return absolute_loss(a, b, 10); }),
      binary("l1 loss", {1, 41, 43, 40}, [](Tensor a, Tensor b) { return absolute_loss(a, b, 0.25F); }),
      binary("kl loss", {3, 1, 1, 12}, [](Tensor a, Tensor b) { return kl_loss(a, b, 0.5F); }),
  };
}

}  // namespace

Tensor CaseInputs::variable(const Shape& shape) { return make(shape, true); }

Tensor CaseInputs::constant(const Shape& shape) { return make(shape, false); }

Tensor CaseInputs::crops(int batch, int size) { return crops_input(graph_, "crops", batch, size); }

Tensor CaseInputs::make(const Shape& shape, bool differentiated) {
  const Shape outer{shape.n + 1, shape.h, shape.w, Channels(kPack) + shape.channels + Channels(kPack)};
  const Tensor input = graph_.input(formatted("input{}", count_++), sliced_ ? outer : shape, graph_.compute());
  if (differentiated) variables_.push_back(input);
  return sliced_ ? slice(input, {1, shape.n, kPack, shape.channels.padded()}) : input;
}

const std::vector<OpCase>& op_cases() {
  static const std::vector<OpCase> cases = make_cases();
  return cases;
}

}  // namespace pmc::test
