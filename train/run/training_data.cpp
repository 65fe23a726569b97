#include "pmc/train/run/training_data.hpp"

#include <algorithm>
#include <ranges>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/run/validation.hpp"

namespace pmc {

TrainingData::TrainingData(const Dataset& dataset, const Settings& settings, const CropOptions& options, bool scores) {
  const Config& config = settings.config;
  const auto rule_of = [&](int size) {
    return settings.tall_people ? crop_rule(size).with_tall_people() : crop_rule(size);
  };
  const auto rules = config.sizes | std::views::transform(rule_of) | std::ranges::to<std::vector>();
  const bool validates = dataset.has_images(Split::val);
  dataset.require_files(Split::train);
  if (validates) dataset.require_files(Split::val);

  train = load_crops(dataset, Split::train, rules, options);
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (train[i].count() > 0) continue;
    const std::string mend = i == 0
                                 ? "`pmc_data check` says why, and --set tall_people=true takes those who are too tall"
                                 : formatted("train the earlier stages with --set 'sizes=[{}]'",
                                             joined(std::span(config.sizes).first(i), ","));
    throw Error(formatted("{}: stage {} has nobody to train on: no person is {}; {}", dataset.root().string(), i + 1,
                          rules[i].heights(), mend));
  }

  CropOptions few = options;
  few.limit = Validation::kCrops;
  shown = validates ? load_crops(dataset, Split::val, rules, few) : train;
  for (std::size_t i = 0; i < rules.size(); ++i) {
    if (shown[i].count() == 0) shown[i] = train[i];
  }
  if (scores) scored = load_scored_crops(dataset, config.sizes, options);
}

std::vector<std::size_t> TrainingData::counts() const {
  return train | std::views::transform(&CropSet::count) | std::ranges::to<std::vector>();
}

std::string TrainingData::fingerprint() const {
  std::string text;
  for (const CropSet& crops : train) text += formatted("{:016x}", crops.fingerprint());
  return text;
}

}  // namespace pmc
