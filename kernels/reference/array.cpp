#include "pmc/kernels/reference/array.hpp"

namespace pmc::kernels::reference {
namespace {

void write(const View& view, std::int64_t pixel, int channel, double value) {
  switch (view.dtype) {
    case DType::f64:
      view.at<double>(pixel)[channel] = value;
      break;
    case DType::f32:
      view.at<float>(pixel)[channel] = static_cast<float>(value);
      break;
    case DType::bf16:
      view.at<std::uint16_t>(pixel)[channel] = to_bf16(static_cast<float>(value));
      break;
    case DType::u8:
      view.at<std::uint8_t>(pixel)[channel] = static_cast<std::uint8_t>(value);
  }
}

}  // namespace

double read(const View& view, std::int64_t pixel, int channel) {
  switch (view.dtype) {
    case DType::f64:
      return view.at<double>(pixel)[channel];
    case DType::f32:
      return view.at<float>(pixel)[channel];
    case DType::bf16:
      return from_bf16(view.at<std::uint16_t>(pixel)[channel]);
    case DType::u8:
      break;
  }
  return view.at<std::uint8_t>(pixel)[channel];
}

Array::Array(const View& shape) : values_(shape ? shape.elements() : 1), channels_(shape.c), present_(shape ? 1 : 0) {}

Array Array::load(const View& view) {
  Array array(view);
  for (std::int64_t pixel = 0; pixel < view.pixels(); ++pixel) {
    for (int channel = 0; channel < view.c; ++channel) array(pixel, channel) = read(view, pixel, channel);
  }
  return array;
}

void Array::store(const View& view) const {
  for (std::int64_t pixel = 0; pixel < view.pixels(); ++pixel) {
    for (int channel = 0; channel < view.c; ++channel) write(view, pixel, channel, (*this)(pixel, channel));
  }
}

}  // namespace pmc::kernels::reference
