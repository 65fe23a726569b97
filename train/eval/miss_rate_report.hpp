#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pmc/train/eval/miss_rate.hpp"

namespace pmc {

/// One detector's miss rates on every subset, or two detectors' and their differences.
class MissRateReport {
 public:
  MissRateReport(const Truth& truth, const Detections& first, const std::optional<Detections>& second, int resamples,
                 std::uint64_t seed);

  std::string text() const;
  std::string json() const;

 private:
  /// A subset with nobody in it has no figures.
  struct Row {
    std::string subset;
    int pedestrians;
    std::optional<double> first, second;
    std::optional<Estimate> difference;
  };

  bool has_second_;
  std::vector<Row> rows_;
};

}  // namespace pmc
