#pragma once

#include <span>
#include <string>
#include <vector>

#include "pmc/engine/graph.hpp"

// Each function adds to its operands' graph, and throws Error, naming the op and the shapes, if they do not fit.
// Tensors are [n, h, w, c] and of the compute type unless said.

namespace pmc {

using kernels::Activation;
using kernels::ConvGeometry;
using kernels::Window;

/// `filter` is a parameter with x's channels as its columns. On a 1x1 map with a matrix, this is a linear layer.
Tensor conv(Tensor x, Tensor filter, ConvGeometry geometry = {});
/// `filter` is a parameter with x's channels as its rows. The result has `output_padding` more rows and columns at its
/// end, which must be fewer than the stride.
Tensor conv_transposed(Tensor x, Tensor filter, ConvGeometry geometry, int output_padding = 0);
/// `bias` is a bias parameter with x's channels.
Tensor add_bias(Tensor x, Tensor bias);

/// Both of the compute type, or both wide.
Tensor operator+(Tensor first, Tensor second);
/// A rectifier's slope must not be negative.
Tensor activate(Tensor x, Activation activation);
/// x * scale[channel] + shift[channel], for up to 8 channels.
Tensor channel_affine(Tensor x, std::span<const float> scale, std::span<const float> shift);
/// Between the wide type and the compute type.
Tensor cast(Tensor x, DType dtype);

/// x * mask. The mask has one channel and gets no gradient. It repeats along a larger batch, and is subsampled for a
/// smaller map.
Tensor apply_mask(Tensor x, Tensor mask);
/// A vector [n, 1, 1, c] in each pixel of a map of `height` by `width`, times the mask.
Tensor spread_under_mask(Tensor vector, Tensor mask, int height, int width);
/// The mean of each channel of each image, as [n, 1, 1, c].
Tensor mean_over_pixels(Tensor x);

/// Each channel of each image less its mean and over its deviation, with an epsilon of 1e-5 and no weights.
Tensor instance_norm(Tensor x);

/// Two matrix parameters, from x's channels to fewer and back, and their biases.
struct AttentionWeights {
  Tensor squeeze, squeeze_bias, excite, excite_bias;
};
/// x * sigmoid(excite(activation(squeeze(mean_over_pixels(x))))).
Tensor channel_attention(Tensor x, const AttentionWeights& weights, Activation activation);

/// A window is 2 or 3 pixels wide. The default halves the height and width, rounding down. Padding is left out of an
/// average's divisor.
Tensor average_pool(Tensor x, Window window = {});
/// Only the default window has a gradient.
Tensor max_pool(Tensor x, Window window = {});
/// Doubles the height and width.
Tensor upsample_nearest(Tensor x);

/// mean + noise * exp(log_variance / 2). The noise gets no gradient.
Tensor sample_gaussian(Tensor mean, Tensor log_variance, Tensor noise);

/// x with a border of this width all round, which mirrors it about its edge pixels.
Tensor reflection_pad(Tensor x, int border);

/// Each element times one of up to three equally likely factors. The draws follow from `stream` and the signs in each
/// image's code [n, 1, 1, c], which may be absent.
Tensor random_scale(Tensor x, std::span<const float> factors, Tensor code, int stream);

/// Each image moved by up to `reach` pixels each way, with zeros coming in. The move follows from `stream` and the
/// signs in its code [n, 1, 1, c], so a stream has at most 2^c moves.
Tensor random_shift(Tensor x, int reach, Tensor code, int stream);
/// Scales what a picture of three channels differs by from its 3x3 means: the grey of that, and the rest of it.
Tensor scale_detail(Tensor picture, float grey, float colour);
/// [batch, h, w, 8]: a mask cut into overlapping bands, from the top down. It repeats along the batch, and gets no
/// gradient.
Tensor height_bands(Tensor mask, int batch);

/// A rectangle in each image, known only when the graph runs. The boxes repeat along a larger batch.
///
/// They also lie on maps that convolutions have made of the image: divided by the stride, and then shorter at their
/// ends by as much as the map is. So convolutions over what is zero outside the boxes compute those of the boxes cut
/// out.
struct Boxes {
  Tensor values;
  int side, least;  ///< Of the square image, and of any box.
  int stride = 1;   ///< Of the maps that they are used on: 1 or 2.
};
/// Around the pixels where a square mask is positive, grown to even bounds and to sides of at least `least`.
Boxes bounding_boxes(Tensor mask, int least);
/// For apply_mask on maps of this side: 1 in the boxes and 0 elsewhere.
Tensor box_mask(const Boxes& boxes, int side);
/// Normalised over each box alone, and 0 outside it.
Tensor instance_norm_in(const Boxes& boxes, Tensor x);
/// [n, 1, 21, 1]: the maxima of a map of one channel over each box's 4x4 bins, its 2x2 bins and the whole of it.
Tensor pyramid_pool(const Boxes& boxes, Tensor x);

// Slices are views, and the parts of a concatenation are mostly written in place.

/// The region counts stored channels, in multiples of 8.
Tensor slice(Tensor x, const TensorRegion& region);
Tensor slice_batch(Tensor x, int first, int count);
Tensor concat_batch(const std::vector<Tensor>& parts);
/// Each part keeps its own padding: see Channels.
Tensor concat_channels(const std::vector<Tensor>& parts);
/// x, through which no gradient flows.
Tensor detach(Tensor x);

// Losses are wide scalars, already multiplied by `weight`: they are what gradients() starts from.

/// The mean of (x - target)^2.
Tensor squared_loss(Tensor x, float target, float weight = 1);
/// The mean cross-entropy of sigmoid(x) against the target.
Tensor logistic_loss(Tensor x, float target, float weight = 1);
/// The mean of |a - b|.
Tensor absolute_loss(Tensor a, Tensor b, float weight = 1);
/// The divergence of N(mean, exp(log_variance)) from N(0, 1), summed over each item and averaged over the batch.
Tensor kl_loss(Tensor mean, Tensor log_variance, float weight = 1);

/// Stores `value` in a tensor from Graph::state, as the run ends.
void assign(Tensor state, Tensor value);
/// Lets the caller read `value`, in the wide type, under `name`.
void output(const std::string& name, Tensor value);

/// Moves `average`, which is state or a slot, toward x by the fraction in `rate`'s first channel. All are wide.
void blend(Tensor average, Tensor x, Tensor rate);

}  // namespace pmc
