#pragma once

#include <cmath>

#include "pmc/kernels/view.hpp"

namespace pmc::kernels {

/// A function that other kernels can apply as they store. Each kind keeps zero, and so the padding, at zero. The CPU
/// has the same formulas for vectors, in cpu/vector-inl.hpp.
struct Activation {
  enum class Kind : std::uint8_t { identity, rectifier, tanh };

  Kind kind = Kind::identity;
  float slope = 0;  ///< A rectifier's, below zero.

  static constexpr Activation relu() { return {Kind::rectifier, 0}; }
  static constexpr Activation leaky_relu(float slope) { return {Kind::rectifier, slope}; }
  static constexpr Activation tanh() { return {Kind::tanh, 0}; }

  PMC_HOST_DEVICE explicit operator bool() const { return kind != Kind::identity; }

  template <class Real>
  PMC_HOST_DEVICE Real operator()(Real x) const {
    if (kind == Kind::rectifier) return x > 0 ? x : x * slope;
    return kind == Kind::tanh ? std::tanh(x) : x;
  }

  /// The derivative in terms of the output, so that the input need not be kept for the backward pass.
  template <class Real>
  PMC_HOST_DEVICE Real derivative(Real y) const {
    if (kind == Kind::rectifier) return y > 0 ? Real{1} : Real{slope};
    return kind == Kind::tanh ? 1 - y * y : Real{1};
  }

  bool operator==(const Activation&) const = default;
};

/// What a kernel does to each value before it stores it. Every part is optional:
///
///     y = activation(value + bias + addend) * gate_activation'(gate)
///
/// Forward, that is a block's bias, skip and activation. Backward, it is the sum of two gradients and the derivative of
/// the activation whose output was `gate`.
struct Epilogue {
  View bias;    ///< [1, 1, 1, c], wide.
  View addend;  ///< Shaped like y.
  Activation activation;
  View gate;  ///< Shaped like y.
  Activation gate_activation;

  PMC_HOST_DEVICE explicit operator bool() const { return bias || addend || activation || gate; }

  /// Absent operands are passed as zero.
  template <class Real>
  PMC_HOST_DEVICE Real operator()(Real value, Real bias_value, Real addend_value, Real gate_value) const {
    return activation(value + bias_value + addend_value) * gate_activation.derivative(gate_value);
  }

  bool operator==(const Epilogue&) const = default;
};

}  // namespace pmc::kernels
