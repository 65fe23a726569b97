#include "pmc/train/run/validation.hpp"

#include <algorithm>
#include <ranges>

#include "pmc/train/image/sheet.hpp"
#include "pmc/train/sample/difference.hpp"
#include "pmc/train/sample/sheets.hpp"

namespace pmc {
namespace {

constexpr std::size_t kCodes = 3;

}  // namespace

LoadedModel averaged_model(Device& device, const Step& step, bool rebuild) {
  const auto copy_weights = [&trained = step.weights()](ParameterStore& weights) {
    for (const auto& [name, parameter] : weights.parameters()) {
      weights.copy(name, trained, trained.has(name, Slot::average) ? Slot::average : Slot::master);
    }
  };
  const StepOptions& options = step.options();
  // At batch 1 the painter needs next to no memory beside its weights.
  const PainterOptions one_by_one{.compute = options.compute, .batch = 1, .rebuild = rebuild};
  return {device, options.config, options.phase.stage, one_by_one, copy_weights};
}

Validation run_validation(Device& device, const Step& step, const CropSet& crops) {
  std::vector<PaintJob> to_rebuild, to_sample;
  for (std::size_t person = 0; person < std::min(crops.count(), Validation::kCrops); ++person) {
    to_rebuild.push_back({crops[person]});
    for (std::size_t index = 0; index < kCodes; ++index) {
      to_sample.push_back({crops[person], random_code(step.options().config.latent_dim, 0, person, index)});
    }
  }
  const std::vector<Image> rebuilt = Painter(device, averaged_model(device, step, true)).paint(to_rebuild);
  const std::vector<Image> sampled = Painter(device, averaged_model(device, step)).paint(to_sample);

  Difference error, spread;
  std::vector<std::vector<Image>> rows;
  for (std::size_t person = 0; person < rebuilt.size(); ++person) {
    const std::span<const Image> samples = std::span(sampled).subspan(person * kCodes, kCodes);
    std::vector<Image>& row = rows.emplace_back(sheet_row(crops[person], crops.size(), {&rebuilt[person], 1}));
    row.append_range(samples);
    error.add(crops[person], row.front(), rebuilt[person]);
    for (const auto& [one, next] : std::views::pairwise(samples)) spread.add(crops[person], one, next);
  }
  return {error.inside(), spread.inside(), contact_sheet(rows), !step.options().config.is_baseline()};
}

}  // namespace pmc
