#include "pmc/train/eval/quality_report.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "pmc/kernels/format.hpp"
#include "pmc/train/json.hpp"
#include "pmc/train/statistics.hpp"

namespace pmc {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const Distances& distances) {
  const auto& [value, low, high] = distances.kid;
  return {{"fid", distances.fid}, {"kid", value}, {"kid_low", low}, {"kid_high", high}};
}

Json to_json(const QualityReport::Row& row) {
  const auto& [model, quality] = row;
  Json fields = to_json(quality.whole);
  if (quality.person) fields["person"] = to_json(*quality.person);
  if (const std::optional<Diversity>& diversity = quality.diversity) {
    fields["diversity"] = {{"pixels", diversity->pixels}, {"features", diversity->features}};
  }
  fields.update({{"real", quality.real}, {"generated", quality.generated}, {"small_set", quality.small_set()}});
  if (model) {
    fields.update({{"model", model->file.string()},
                   {"stage", model->stage},
                   {"size", model->size},
                   {"step", model->step},
                   {"split", split_name(model->split)},
                   {"copied_background", model->copied_background}});
  }
  return fields;
}

std::string line_of(std::string_view name, const Distances& distances) {
  const auto& [value, low, high] = distances.kid;
  return formatted("{:14} {:8.2f} {:9.5f}  {:.5f} to {:.5f}\n", name, distances.fid, value, low, high);
}

std::string text_of(const QualityReport::Row& row) {
  const auto& [model, quality] = row;
  std::string text = model ? formatted("{}: {} pixels, step {}\n{} people of the {} split, {} generated images\n",
                                       model->file.string(), model->size, model->step, quality.real,
                                       split_name(model->split), quality.generated)
                           : formatted("{} real and {} generated images\n", quality.real, quality.generated);
  text += formatted("{:14} {:>8} {:>9}  95% interval\n", "", "FID", "KID") + line_of("Whole image", quality.whole);
  if (quality.person) text += line_of("Person alone", *quality.person);
  if (const std::optional<Diversity>& diversity = quality.diversity) {
    text += formatted("Diversity between codes: {:.3f} in pixels, {:.3f} in features\n", diversity->pixels,
                      diversity->features);
  }
  return text;
}

/// Each once, however many rows it holds for.
std::string caveats_of(std::span<const QualityReport::Row> rows) {
  std::string text;
  if (std::ranges::any_of(rows, [](const auto& row) { return row.model && row.model->copied_background; }))
    text += "The background is copied, so only the person's scores compare with those of a model that draws it.\n";
  if (std::ranges::any_of(rows, [](const auto& row) { return row.model && row.model->split == Split::train; }))
    text += "The train split stands in for too few validation people: a model that memorises it scores well.\n";
  if (std::ranges::any_of(rows, [](const auto& row) { return row.quality.small_set(); })) {
    text += formatted("The set is small (under {}), which inflates FID: compare it only at equal counts, or use KID.\n",
                      Quality::kSmallSet);
  }
  return text;
}

/// The same images, each of which leaves the side of a square of its area in `sides`.
ImageSet measuring(const ImageSet& images, std::vector<double>& sides) {
  return {images.count, [&](std::size_t index) {
            Image image = images.at(index);
            sides[index] = std::sqrt(image.bounds().area());
            return image;
          }};
}

std::string size_warning(double real, double generated) {
  if (std::max(real, generated) < 1.1 * std::min(real, generated)) return "";
  return formatted(
      "Warning: the real images are about {:.0f} pixels a side and the generated ones {:.0f}, so the scores "
      "measure sharpness too; scale both to one size.",
      real, generated);
}

}  // namespace

std::string QualityReport::text() const {
  std::string lines;
  for (const Row& row : rows) lines += text_of(row) + "\n";
  if (!warning.empty()) lines += warning + "\n";
  return lines + caveats_of(rows) + describe(inception) + "\n";
}

std::string QualityReport::json() const {
  Json fields = to_json(rows.back());
  if (!warning.empty()) fields["warning"] = warning;
  fields["inception"] = {{"file", inception.file.string()},
                         {"weights", inception.description},
                         {"fingerprint", formatted("{:016x}", inception.fingerprint)},
                         {"resizing", Inception::kResizing},
                         {"comparable", inception.comparable}};
  for (const Row& row : rows) {
    if (row.model) fields["stages"].push_back(to_json(row));
  }
  return json_text(fields) + "\n";
}

QualityReport score_models(Device& device, Inception& inception, std::span<const Model> models, const Dataset& dataset,
                           const ScoreOptions& options) {
  const auto sizes = models | std::views::transform(&Model::size) | std::ranges::to<std::vector>();
  QualityReport report{inception.origin()};
  for (const auto& [split, crops] : load_scored_crops(dataset, sizes, options.crops)) {
    const Model& model = models[report.rows.size()];
    Painter painter(device, model, options.painter);
    report.rows.push_back({QualityReport::ScoredModel{model.file().path(), model.stage(), model.size(),
                                                      model.info().step, split, model.config().copy_background},
                           measure_quality(inception, painter, crops, options.protocol, options.progress)});
  }
  return report;
}

QualityReport score_images(Inception& inception, const ImageSet& real, const ImageSet& generated,
                           const std::filesystem::path& features_file, const QualityProgress& progress) {
  std::size_t done = 0;
  const auto advance = [&](std::size_t images) {
    if (progress) progress(done += images, real.count + generated.count);
  };
  std::vector<double> real_sides(real.count), generated_sides(generated.count);
  const Features of_real = inception.cached_features(measuring(real, real_sides), advance);
  const Features of_generated = inception.features(measuring(generated, generated_sides), advance);
  if (!features_file.empty()) {
    write_safetensors(features_file, {tensor_of("real", of_real), tensor_of("generated", of_generated)});
  }
  return {inception.origin(),
          {{.quality = measure_quality(of_real, of_generated, inception.threads())}},
          size_warning(median(real_sides), median(generated_sides))};
}

std::string describe(const InceptionOrigin& origin) {
  return formatted("Inception: {}, fingerprint {:016x}, from {}; resized {}\n{}", origin.description,
                   origin.fingerprint, origin.file.string(), Inception::kResizing,
                   origin.comparable ? "Comparable with published scores on the same data and counts."
                                     : "NOT comparable with published scores, which use pytorch-fid's weights.");
}

}  // namespace pmc
