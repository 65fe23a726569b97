#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pmc/train/eval/detections.hpp"
#include "pmc/train/eval/estimate.hpp"

namespace pmc {

/// The pedestrians that count, bounds included. The others are ignored.
struct Subset {
  std::string_view name;
  double min_height, max_height, min_visibility, max_visibility;
};

inline constexpr double kUnbounded = std::numeric_limits<double>::infinity();
/// From Zhang, Benenson and Schiele, "CityPersons", 2017, and Wang et al., "Repulsion Loss", 2018.
inline constexpr std::array<Subset, 7> kSubsets{{{"reasonable", 50, kUnbounded, 0.65, kUnbounded},
                                                 {"small", 50, 75, 0.65, kUnbounded},
                                                 {"heavy", 50, kUnbounded, 0.2, 0.65},
                                                 {"all", 20, kUnbounded, 0.2, kUnbounded},
                                                 {"heavy_0_65", 50, kUnbounded, 0, 0.65},
                                                 {"partial", 50, kUnbounded, 0.65, 0.9},
                                                 {"bare", 50, kUnbounded, 0.9, kUnbounded}}};

/// One detector's hits and false alarms on one subset.
class MissCurve {
 public:
  MissCurve(const Truth& truth, const Detections& detections, const Subset& subset);

  std::size_t frames() const { return pedestrians_.size(); }
  int pedestrians() const;
  /// The log-average miss rate in percent, or nothing if the subset has nobody.
  std::optional<double> miss_rate() const { return miss_rate(std::vector<int>(frames(), 1)); }
  /// The same, with frame i counted copies[i] times. The copies add up to frames().
  std::optional<double> miss_rate(std::span<const int> copies) const;

 private:
  struct Outcome {
    double score;
    std::size_t frame;
    bool hit;
  };

  /// By falling score.
  std::vector<Outcome> outcomes_;
  /// By frame.
  std::vector<int> pedestrians_;
};

/// In points of miss rate, second less first. The interval is a paired bootstrap's: both detectors are scored on the
/// same draws of frames. Nothing if the subset has nobody.
std::optional<Estimate> compare(const MissCurve& first, const MissCurve& second, int resamples, std::uint64_t seed);

}  // namespace pmc
