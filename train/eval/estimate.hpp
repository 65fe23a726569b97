#pragma once

namespace pmc {

/// An estimate, and its 95% interval.
struct Estimate {
  double value = 0, low = 0, high = 0;
};

}  // namespace pmc
