#pragma once

#include "pmc/kernels/operands.hpp"
#include "pmc/kernels/ops/adam.hpp"
#include "pmc/kernels/ops/epilogue.hpp"

// The three directions of one cross-correlation, with x [n, h, w, c], a dense filter [k, r, s, c] and y [n, p, q, k]:
//
//     y[n, p, q, k] = sum over r, s, c of x[n, p * stride - pad_h + r, q * stride - pad_w + s, c] * filter[k, r, s, c]
//
// A linear layer is the 1x1 case on a 1x1 map.

namespace pmc::kernels {

struct ConvGeometry {
  int stride = 1;
  int pad_h = 0, pad_w = 0;

  bool operator==(const ConvGeometry&) const = default;
};

/// Masked latent injection with no concatenation: x goes on with code.c further channels, which hold the code spread
/// under the mask as by Multiply. Optional, and only on a device that merges launches. Such a device also takes a data
/// gradient through a slice of a filter's inputs, which is the gradient of x or of the further channels alone.
struct Injection {
  View code, mask;

  PMC_HOST_DEVICE explicit operator bool() const { return !!code; }
  bool operator==(const Injection&) const = default;
};

struct Conv {
  static constexpr auto kName = "conv";
  View x, filter, y;
  ConvGeometry geometry;
  Epilogue epilogue;
  Injection injection;

  Operands operands() {
    return {.reads = {&x, &filter, &epilogue.bias, &epilogue.addend, &epilogue.gate, &injection.code, &injection.mask},
            .writes = {&y}};
  }
  bool operator==(const Conv&) const = default;
};

/// Also the forward pass of a transposed convolution.
struct ConvDataGradient {
  static constexpr auto kName = "conv_data_gradient";
  View dy, filter, dx;
  ConvGeometry geometry;
  Epilogue epilogue;
  /// Optional, and only on a device that merges launches: the gradient through another convolution of the same x, which
  /// is added before the epilogue. Both have stride 1.
  struct Term {
    View dy, filter;
    ConvGeometry geometry;

    bool operator==(const Term&) const = default;
  } second;

  Operands operands() {
    return {.reads = {&dy, &filter, &epilogue.bias, &epilogue.addend, &epilogue.gate, &second.dy, &second.filter},
            .writes = {&dx}};
  }
  bool operator==(const ConvDataGradient&) const = default;
};

/// Either stores the gradient in `dfilter`, which is dense, or spends it on `update`, never both.
struct ConvWeightGradient {
  static constexpr auto kName = "conv_weight_gradient";
  View x, dy, dfilter;
  ConvGeometry geometry;
  AdamUpdate update;
  Injection injection;

  /// Whichever of the two has the filter's shape.
  PMC_HOST_DEVICE const View& filter_shape() const { return update ? update.weight : dfilter; }
  Operands operands() {
    return {.reads = {&x, &dy, &update.coefficients, &injection.code, &injection.mask},
            .writes = {&dfilter},
            .updates = update.state()};
  }
  bool operator==(const ConvWeightGradient&) const = default;
};

}  // namespace pmc::kernels
