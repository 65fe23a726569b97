#pragma once

#include "pmc/kernels/operands.hpp"
#include "pmc/kernels/ops/pack.hpp"

namespace pmc::kernels {

/// Where a pack lies in a kernel's result.
struct Site {
  int image, row, column;
  std::int64_t pixel;  ///< The same three as one number: see View::pixel.
  int channel;         ///< The pack's first.
};

/// A kernel whose one result, `y`, is given pack by pack. Every back end runs it with no code of its own:
///
///     template <class Real, class Load>
///     PMC_HOST_DEVICE PackOf<Real> formula(const Site& at, const Load& load) const;
///
/// load(operand, pixel, channel) gives a pack of an operand that is present and of the compute type, as y is. The
/// formula must give zero in y's padding. A back end that has a routine for the kernel itself takes that instead.
template <class Op>
concept HasFormula = requires(const Op& op, const Site& at, PackOf<float> (&load)(const View&, std::int64_t, int)) {
  op.template formula<float>(at, load);
};

}  // namespace pmc::kernels
