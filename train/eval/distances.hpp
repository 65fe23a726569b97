#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pmc/train/eval/estimate.hpp"

// Distances between two sets of features, in float64. The results do not depend on `threads` (0: the default count).

namespace pmc {

/// A row for each image.
struct Features {
  std::size_t width = 0;
  std::vector<float> values;

  std::size_t rows() const { return values.size() / width; }
  std::span<const float> row(std::size_t index) const { return std::span(values).subspan(index * width, width); }
};

/// Each set needs so many rows.
inline constexpr std::size_t kFewestRows = 3;

/// The squared Fréchet distance between Gaussians with the sets' means and covariances: FID (Heusel et al. 2017).
double frechet_distance(const Features& a, const Features& b, int threads = 0);

/// Its time grows with the square of the rows, so kernel_distance draws about this many from a larger set.
inline constexpr std::size_t kMostKernelRows = 5000;

/// The unbiased estimate of the squared MMD under the kernel (x.y / width + 1)^3: KID (Bińkowski et al. 2018). It can
/// be negative. The interval is the jackknife's.
///
/// With `made_from_each` above 0, each row of `real` gave rise to so many consecutive rows of `generated`. Such a
/// family is not independent, so pairs within it are left out, and the jackknife drops it whole.
Estimate kernel_distance(const Features& real, const Features& generated, std::size_t made_from_each = 0,
                         int threads = 0);

/// The mean squared distance between two rows of one run of `run` consecutive rows, which is at least 2.
double mean_squared_distance(const Features& features, std::size_t run);

/// A seeded choice of `most` of the indices below `count`, or all of them, in rising order.
std::vector<std::size_t> draw_indices(std::size_t count, std::size_t most, std::uint64_t seed);

}  // namespace pmc
