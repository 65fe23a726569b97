#pragma once

#include <string>
#include <vector>

#include "pmc/train/eval/quality.hpp"
#include "pmc/train/settings.hpp"

namespace pmc {

/// The crops of every stage, cut or found in the cache before the first step.
struct TrainingData {
  /// Throws Error for a faulty file, or a stage that has nobody to train on.
  TrainingData(const Dataset& dataset, const Settings& settings, const CropOptions& options, bool scores = false);

  std::vector<std::size_t> counts() const;
  /// Of the training crops' content.
  std::string fingerprint() const;

  std::vector<CropSet> train;
  /// For Validation: a few validation crops or, where there are none, the training crops.
  std::vector<CropSet> shown;
  /// For Scorer, if the run `scores`.
  std::vector<ScoredCrops> scored;
};

}  // namespace pmc
