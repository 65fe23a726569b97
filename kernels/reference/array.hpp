#pragma once

#include <vector>

#include "pmc/kernels/view.hpp"

namespace pmc::kernels::reference {

/// One element of an operand in host memory.
double read(const View& view, std::int64_t pixel, int channel);

/// A dense float64 copy of an operand in host memory.
class Array {
 public:
  /// An absent operand reads as zero everywhere.
  static Array load(const View& view);
  static Array zeros(const View& shape) { return Array(shape); }

  /// Rounds to the view's type. Storing to an absent operand does nothing.
  void store(const View& view) const;

  double& operator[](std::int64_t element) { return values_[element * present_]; }
  double operator[](std::int64_t element) const { return values_[element * present_]; }
  double& operator()(std::int64_t pixel, int channel) { return (*this)[pixel * channels_ + channel]; }
  double operator()(std::int64_t pixel, int channel) const { return (*this)[pixel * channels_ + channel]; }
  const double* pixel(std::int64_t index) const { return values_.data() + index * channels_; }
  const std::vector<double>& values() const { return values_; }

 private:
  explicit Array(const View& shape);

  std::vector<double> values_;
  int channels_;
  int present_;  ///< 0 sends every index to the one value of an absent operand.
};

}  // namespace pmc::kernels::reference
