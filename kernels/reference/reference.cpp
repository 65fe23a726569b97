#include "pmc/kernels/reference/reference.hpp"

#include <algorithm>

#include "pmc/kernels/reference/array.hpp"

namespace pmc::kernels::reference {
namespace {

/// Calls visit(image, row, column, pixel) for each pixel of `view`.
template <class Visit>
void each_pixel(const View& view, const Visit& visit) {
  for (int image = 0; image < view.n; ++image) {
    for (int row = 0; row < view.h; ++row) {
      for (int column = 0; column < view.w; ++column) visit(image, row, column, view.pixel(image, row, column));
    }
  }
}

/// Stores value(pixel, channel) in each element of `view`.
template <class Value>
void fill(const View& view, const Value& value) {
  Array array = Array::zeros(view);
  for (std::int64_t pixel = 0; pixel < view.pixels(); ++pixel) {
    for (int c = 0; c < view.c; ++c) array(pixel, c) = value(pixel, c);
  }
  array.store(view);
}

/// The mean of value(pixel, channel) over each image's pixels, as [n, 1, 1, c].
template <class Value>
Array mean_over_pixels(const View& view, const Value& value) {
  Array mean = Array::zeros({.n = view.n, .h = 1, .w = 1, .c = view.c});
  for (std::int64_t pixel = 0; pixel < view.pixels(); ++pixel) {
    for (int c = 0; c < view.c; ++c) mean(pixel / view.area(), c) += value(pixel, c) / view.area();
  }
  return mean;
}

void finish(const Array& values, const Epilogue& epilogue, const View& y) {
  const Array bias = Array::load(epilogue.bias), addend = Array::load(epilogue.addend);
  const Array gate = Array::load(epilogue.gate);
  fill(y, [&](std::int64_t p, int c) { return epilogue(values(p, c), bias[c], addend(p, c), gate(p, c)); });
}

void spend(const Array& gradient, const AdamUpdate& update) {
  if (!update) return;
  const Array numbers = Array::load(update.coefficients);
  const AdamCoefficients<double> adam{numbers[0], numbers[1], numbers[2], numbers[3], numbers[4]};
  Array weight = Array::load(update.weight), mean = Array::load(update.mean), variance = Array::load(update.variance);
  for (std::int64_t i = 0; i < update.weight.elements(); ++i) adam.step(gradient[i], weight[i], mean[i], variance[i]);
  weight.store(update.weight);
  weight.store(update.rounded);
  mean.store(update.mean);
  variance.store(update.variance);
}

/// Calls visit(pixel of x, pixel of y, tap) for every product of a convolution that is not with padding.
template <class Visit>
void each_tap(const View& x, const View& filter, const View& y, const ConvGeometry& geometry, const Visit& visit) {
  each_pixel(y, [&](int image, int p, int q, std::int64_t output) {
    for (int tap = 0; tap < filter.area(); ++tap) {
      const int row = p * geometry.stride - geometry.pad_h + tap / filter.w;
      const int column = q * geometry.stride - geometry.pad_w + tap % filter.w;
      if (row >= 0 && row < x.h && column >= 0 && column < x.w) visit(x.pixel(image, row, column), output, tap);
    }
  });
}

double dot(const double* a, const double* b, int count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

void add_scaled(double* to, const double* from, double factor, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) to[i] += factor * from[i];
}

/// x with the injected channels, if there are any.
Array load_injected(const View& x, const Injection& injection) {
  const Array own = Array::load(x), code = Array::load(injection.code), mask = Array::load(injection.mask);
  Array all = Array::zeros({.n = x.n, .h = x.h, .w = x.w, .c = x.c + injection.code.c});
  each_pixel(x, [&](int image, int row, int column, std::int64_t p) {
    for (int c = 0; c < x.c; ++c) all(p, c) = own(p, c);
    for (int c = 0; c < injection.code.c; ++c) {
      all(p, x.c + c) = code(image, c) * mask(mask_pixel(injection.mask, x.h, image, row, column), 0);
    }
  });
  return all;
}

// Each convolution gives a thread a pack of the result's channels, whose weights then stay in its cache.

void compute(const Conv& op) {
  const Array x = load_injected(op.x, op.injection), filter = Array::load(op.filter);
  Array y = Array::zeros(op.y);
#pragma omp parallel for
  for (int first = 0; first < op.y.c; first += kPack) {
    each_tap(op.x, op.filter, op.y, op.geometry, [&](std::int64_t input, std::int64_t output, int tap) {
      for (int k = first; k < first + kPack; ++k) {
        y(output, k) += dot(x.pixel(input), filter.pixel(k * op.filter.area() + tap), op.filter.c);
      }
    });
  }
  finish(y, op.epilogue, op.y);
}

void add_data_gradient(const ConvDataGradient::Term& op, const View& x, Array& dx) {
  const Array dy = Array::load(op.dy), filter = Array::load(op.filter);
  const int taps = op.filter.area();
  Array transposed = Array::zeros({.n = x.c, .h = 1, .w = taps, .c = op.dy.c});
  each_pixel(op.filter, [&](int k, int, int, std::int64_t pixel) {
    for (int c = 0; c < x.c; ++c) transposed(c * taps + pixel % taps, k) = filter(pixel, c);
  });
#pragma omp parallel for
  for (int first = 0; first < x.c; first += kPack) {
    each_tap(x, op.filter, op.dy, op.geometry, [&](std::int64_t input, std::int64_t output, int tap) {
      for (int c = first; c < first + kPack; ++c) {
        dx(input, c) += dot(dy.pixel(output), transposed.pixel(c * taps + tap), op.dy.c);
      }
    });
  }
}

void compute(const ConvDataGradient& op) {
  Array dx = Array::zeros(op.dx);
  add_data_gradient({op.dy, op.filter, op.geometry}, op.dx, dx);
  if (op.second.dy) add_data_gradient(op.second, op.dx, dx);
  finish(dx, op.epilogue, op.dx);
}

void compute(const ConvWeightGradient& op) {
  const View& shape = op.filter_shape();
  const Array x = load_injected(op.x, op.injection), dy = Array::load(op.dy);
  Array dfilter = Array::zeros(shape);
#pragma omp parallel for
  for (int first = 0; first < op.dy.c; first += kPack) {
    each_tap(op.x, shape, op.dy, op.geometry, [&](std::int64_t input, std::int64_t output, int tap) {
      for (int k = first; k < first + kPack; ++k) {
        add_scaled(&dfilter(k * shape.area() + tap, 0), x.pixel(input), dy(output, k), shape.c);
      }
    });
  }
  dfilter.store(op.dfilter);
  spend(dfilter, op.update);
}

template <HasFormula Op>
void compute(const Op& op) {
  const auto load = [](const View& view, std::int64_t pixel, int channel) {
    return make_pack([&](int i) { return read(view, pixel, channel + i); });
  };
  Array y = Array::zeros(op.y);
  each_pixel(op.y, [&](int image, int row, int column, std::int64_t pixel) {
    for (int channel = 0; channel < op.y.c; channel += kPack) {
      const PackOf<double> pack = op.template formula<double>({image, row, column, pixel, channel}, load);
      std::ranges::copy(pack.values, &y(pixel, channel));
    }
  });
  y.store(op.y);
}

void compute(const Pointwise& op) { finish(Array::load(op.x), op.epilogue, op.y); }

void compute(const Copy& op) { Array::load(op.x).store(op.y); }

/// A mask's value at each pixel of `map`, as one channel. No mask is all ones.
Array mask_over(const View& mask, const View& map) {
  const Array source = Array::load(mask);
  Array values = Array::zeros({.n = map.n, .h = map.h, .w = map.w, .c = 1});
  each_pixel(map, [&](int image, int row, int column, std::int64_t pixel) {
    values[pixel] = mask ? source(mask_pixel(mask, map.h, image, row, column), 0) : 1;
  });
  return values;
}

void compute(const Multiply& op) {
  const Array x = Array::load(op.x), mask = mask_over(op.mask, op.y);
  const int spread = op.y.area() / op.x.area();
  fill(op.y, [&](std::int64_t p, int c) { return op.scale * x(p / spread, c) * mask[p]; });
}

void compute(const PixelSum& op) {
  const Array x = Array::load(op.x), mask = mask_over(op.mask, op.x);
  const double factor = double{op.scale} * op.x.area();
  mean_over_pixels(op.x, [&](std::int64_t p, int c) { return factor * x(p, c) * mask[p]; }).store(op.y);
}

void compute(const BiasGradient& op) {
  const Array dy = Array::load(op.dy);
  Array dbias = Array::zeros({.n = 1, .h = 1, .w = 1, .c = op.dy.c});
  for (std::int64_t i = 0; i < op.dy.elements(); ++i) dbias[i % op.dy.c] += dy[i];
  dbias.store(op.dbias);
  spend(dbias, op.update);
}

void compute(const Norm& op) {
  const int area = op.x.area();
  const Array x = Array::load(op.x), mean = mean_over_pixels(op.x, x);
  const auto centred = [&](std::int64_t p, int c) { return x(p, c) - mean(p / area, c); };
  const Array variance = mean_over_pixels(op.x, [&](std::int64_t p, int c) { return centred(p, c) * centred(p, c); });
  const auto scale = [&](std::int64_t image, int c) { return 1 / std::sqrt(variance(image, c) + kNormEpsilon); };
  fill(op.statistics, [&](std::int64_t p, int c) { return p % 2 == 0 ? mean(p / 2, c) : scale(p / 2, c); });
  fill(op.y, [&](std::int64_t p, int c) { return op.activation(centred(p, c) * scale(p / area, c)); });
}

void compute(const NormGradient& op) {
  const int area = op.x.area();
  const Array x = Array::load(op.x), dy = Array::load(op.dy), statistics = Array::load(op.statistics);
  const auto scale = [&](std::int64_t p, int c) { return statistics(p / area * 2 + 1, c); };
  const auto u = [&](std::int64_t p, int c) { return (x(p, c) - statistics(p / area * 2, c)) * scale(p, c); };
  const auto g = [&](std::int64_t p, int c) { return dy(p, c) * op.activation.derivative(u(p, c)); };
  const Array mean_g = mean_over_pixels(op.x, g);
  const Array mean_gu = mean_over_pixels(op.x, [&](std::int64_t p, int c) { return g(p, c) * u(p, c); });
  fill(op.dx, [&](std::int64_t p, int c) {
    return scale(p, c) * (g(p, c) - mean_g(p / area, c) - u(p, c) * mean_gu(p / area, c));
  });
}

/// y[n, k] = then(n, k, sum over c of matrix[k, c] * x[n, c]), or the same with the matrix transposed.
template <class Then>
Array product(const View& matrix, bool transposed, const Array& x, int batch, const Then& then) {
  const Array weights = Array::load(matrix);
  const int outputs = transposed ? matrix.c : matrix.n, inputs = transposed ? matrix.n : matrix.c;
  Array y = Array::zeros({.n = batch, .h = 1, .w = 1, .c = outputs});
  for (int n = 0; n < batch; ++n) {
    for (int k = 0; k < outputs; ++k) {
      double sum = 0;
      for (int c = 0; c < inputs; ++c) sum += (transposed ? weights(c, k) : weights(k, c)) * x(n, c);
      y(n, k) = then(n, k, sum);
    }
  }
  return y;
}

void compute(const Attention& op) {
  const Array x = Array::load(op.x), addend = Array::load(op.addend);
  const Array squeeze_bias = Array::load(op.squeeze_bias), excite_bias = Array::load(op.excite_bias);
  const Array pooled = mean_over_pixels(op.x, x);
  const Array hidden = product(op.squeeze, false, pooled, op.x.n,
                               [&](int, int k, double sum) { return op.activation(sum + squeeze_bias[k]); });
  const Array gate =
      product(op.excite, false, hidden, op.x.n, [&](int, int k, double sum) { return sigmoid(sum + excite_bias[k]); });
  pooled.store(op.pooled);
  hidden.store(op.hidden);
  gate.store(op.gate);
  fill(op.y, [&](std::int64_t p, int c) { return x(p, c) * gate(p / op.x.area(), c) + addend(p, c); });
}

void compute(const AttentionGradient& op) {
  const int area = op.x.area();
  const Array dy = Array::load(op.dy), x = Array::load(op.x);
  const Array hidden = Array::load(op.hidden), gate = Array::load(op.gate);
  const Array dexcited = mean_over_pixels(op.x, [&](std::int64_t p, int c) {
    return area * dy(p, c) * x(p, c) * gate(p / area, c) * (1 - gate(p / area, c));
  });
  const Array dsqueezed = product(op.excite, true, dexcited, op.x.n, [&](int n, int k, double sum) {
    return sum * op.activation.derivative(hidden(n, k));
  });
  const Array share = product(op.squeeze, true, dsqueezed, op.x.n, [&](int, int, double sum) { return sum / area; });
  dexcited.store(op.dexcited);
  dsqueezed.store(op.dsqueezed);
  fill(op.dx, [&](std::int64_t p, int c) { return dy(p, c) * gate(p / area, c) + share(p / area, c); });
}

/// Calls visit(pixel of the small map, its window's pixels in the large one, channel).
template <class Visit>
void each_window(const Window& shape, const View& small, const View& large, const Visit& visit) {
  each_pixel(small, [&](int image, int row, int column, std::int64_t pixel) {
    std::vector<std::int64_t> window;
    for (int tap = 0; tap < shape.size * shape.size; ++tap) {
      const int i = row * shape.stride - shape.padding + tap / shape.size;
      const int j = column * shape.stride - shape.padding + tap % shape.size;
      if (i >= 0 && i < large.h && j >= 0 && j < large.w) window.push_back(large.pixel(image, i, j));
    }
    for (int c = 0; c < small.c; ++c) visit(pixel, window, c);
  });
}

std::int64_t first_maximum(const Array& x, const std::vector<std::int64_t>& window, int c) {
  return *std::ranges::max_element(window, {}, [&](std::int64_t pixel) { return x(pixel, c); });
}

void compute(const Pool& op) {
  const Array x = Array::load(op.x);
  Array y = Array::zeros(op.y);
  each_window(op.window, op.y, op.x, [&](std::int64_t pixel, const auto& window, int c) {
    for (const std::int64_t source : window) y(pixel, c) += x(source, c);
    if (op.kind == Pool::Kind::mean) y(pixel, c) /= window.size();
    if (op.kind == Pool::Kind::maximum) y(pixel, c) = x(first_maximum(x, window, c), c);
  });
  y.store(op.y);
}

void compute(const Upsample& op) {
  const Array x = Array::load(op.x);
  Array y = Array::zeros(op.y);
  each_window(op.window, op.x, op.y, [&](std::int64_t pixel, const auto& window, int c) {
    for (const std::int64_t target : window) y(target, c) += x(pixel, c) / (op.divides ? window.size() : 1);
  });
  y.store(op.y);
}

void compute(const MaxPoolGradient& op) {
  const Array x = Array::load(op.x), dy = Array::load(op.dy);
  Array dx = Array::zeros(op.dx);
  each_window({}, op.dy, op.x, [&](std::int64_t pixel, const auto& window, int c) {
    dx(first_maximum(x, window, c), c) = dy(pixel, c);
  });
  dx.store(op.dx);
}

void compute(const Loss& op) {
  const Array a = Array::load(op.a), b = Array::load(op.b);
  Array value = Array::zeros(op.value), da = Array::zeros(op.da), db = Array::zeros(op.db);
  for (std::int64_t i = 0; i < op.a.elements(); ++i) {
    const LossTerm<double> term = op.term(a[i], b[i], static_cast<int>(i % op.a.c));
    value[0] += op.scale * term.value;
    da[i] = op.scale * term.da;
    db[i] = op.scale * term.db;
  }
  value.store(op.value);
  da.store(op.da);
  db.store(op.db);
}

void compute(const Condition& op) {
  std::vector<StagePixel<double>> pixels;
  each_pixel(op.image, [&](int image, int row, int column, std::int64_t) {
    pixels.push_back(op.read<double>(image, row, column));
  });
  fill(op.image, [&](std::int64_t p, int c) { return pixels[p].image(c); });
  fill(op.mask, [&](std::int64_t p, int c) { return pixels[p].mask(c); });
  fill(op.planes, [&](std::int64_t p, int c) { return pixels[p % op.image.pixels()].plane(c, op.use_maps); });
}

void compute(const BoundingBox& op) {
  const Array mask = Array::load(op.mask);
  std::vector<BoundingBox::Extent> found(op.mask.n, op.nothing());
  each_pixel(op.mask, [&](int image, int row, int column, std::int64_t pixel) {
    if (mask(pixel, 0) > 0) found[image] = found[image].with(BoundingBox::Extent::of(row, column));
  });
  for (int image = 0; image < op.mask.n; ++image) op.store(image, found[image]);
}

void compute(const PyramidPool& op) {
  const Array x = Array::load(op.x);
  Array y = Array::zeros(op.y), winners = Array::zeros(op.winners);
  each_pixel(op.y, [&](int image, int, int index, std::int64_t pixel) {
    const Rectangle bin = op.bin(image, index);
    for (int i = 0; i < bin.height * bin.width; ++i) {
      const double value = x(op.x.pixel(image, 0, 0) + op.place(bin, i), 0);
      if (i == 0 || value > y(pixel, 0)) y(pixel, 0) = value, winners(pixel, 0) = op.place(bin, i);
    }
  });
  y.store(op.y);
  winners.store(op.winners);
}

void compute(const Blend& op) {
  const Array x = Array::load(op.x), average = Array::load(op.average), rate = Array::load(op.rate);
  fill(op.average, [&](std::int64_t p, int c) { return average(p, c) + (x(p, c) - average(p, c)) * rate[0]; });
}

void compute(const AllReduce& op) {
  for (std::size_t i = 0; i < op.x.size(); ++i) Array::load(op.x[i]).store(op.y[i]);  // The mean of one process.
}

void compute(const Adam& op) { spend(Array::load(op.gradient), op.update); }

void compute(const Merged& op) {
  for (const Kernel& part : op.parts) run(part);
}

}  // namespace

void run(const Kernel& kernel) {
  std::visit([](const auto& op) { compute(op); }, kernel);
}

Routine choose(const Kernel& /*kernel*/) {
  return {.name = "reference",
          .bind = [](const Kernel& bound, std::byte*) -> Call { return [bound](void*) { run(bound); }; }};
}

}  // namespace pmc::kernels::reference
