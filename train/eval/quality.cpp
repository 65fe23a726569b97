#include "pmc/train/eval/quality.hpp"

#include <algorithm>
#include <cmath>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/listing.hpp"
#include "pmc/train/image/read.hpp"
#include "pmc/train/sample/difference.hpp"

namespace pmc {
namespace {

Image person_alone(Image image, std::span<const CropPixel> crop) {
  for (std::size_t i = 0; i < crop.size(); ++i) {
    if (!crop[i].is_person()) image.pixels[i] = {128, 128, 128};
  }
  return image;
}

Distances distances(const Features& real, const Features& generated, std::size_t made_from_each, int threads) {
  return {frechet_distance(real, generated, threads), kernel_distance(real, generated, made_from_each, threads)};
}

void append(Features& features, const Features& more) {
  features.values.insert(features.values.end(), more.values.begin(), more.values.end());
}

}  // namespace

std::vector<ScoredCrops> load_scored_crops(const Dataset& dataset, std::span<const int> sizes,
                                           const CropOptions& options) {
  std::vector<CropRule> rules;
  for (const int size : sizes) rules.emplace_back(crop_rule(size)).zoomed_copy = false;
  const Split first_choice = dataset.has_images(Split::val) ? Split::val : Split::train;
  std::vector<ScoredCrops> found;
  for (const CropSet& crops : load_crops(dataset, first_choice, rules, options)) {
    // The paper's people if there are enough, so that scores compare. Taller ones come before training people.
    const CropRule rule = rules[found.size()], wider = rule.with_tall_people();
    ScoredCrops& scored = found.emplace_back(ScoredCrops{first_choice, crops});
    for (const auto& [split, next] : {std::pair{first_choice, wider}, {Split::train, rule}, {Split::train, wider}}) {
      if (scored.crops.count() >= kFewestRows || !dataset.has_images(split)) continue;
      const CropSet more = load_crops(dataset, split, {&next, 1}, options).front();
      if (more.count() > scored.crops.count()) scored = {split, more};
    }
    if (scored.crops.count() >= kFewestRows) continue;
    throw Error(formatted("{}: a score at {} pixels needs {} people who are {}, and there are {}",
                          dataset.root().string(), rule.size, kFewestRows, wider.heights(), scored.crops.count()));
  }
  return found;
}

Quality measure_quality(Inception& inception, Painter& painter, const CropSet& crops, const Protocol& protocol,
                        const QualityProgress& progress) {
  const std::vector<std::size_t> people = draw_indices(crops.count(), protocol.people, protocol.seed);
  const std::size_t codes = protocol.codes;
  Quality quality{.real = people.size(), .generated = people.size() * codes};
  std::size_t done = 0;
  const auto advance = [&](std::size_t images) {
    if (progress) progress(done += images, 2 * (quality.real + quality.generated));
  };

  const auto photograph = [&](std::size_t i) { return to_image(crops[people[i]], crops.size()); };
  const Features real = inception.cached_features({people.size(), photograph}, advance);
  const Features real_alone = inception.cached_features(
      {people.size(), [&](std::size_t i) { return person_alone(photograph(i), crops[people[i]]); }}, advance);

  Features painted{real.width}, painted_alone{real.width};
  Difference between_codes;
  for (std::size_t first = 0; first < people.size(); first += inception.batch()) {
    std::vector<PaintJob> jobs;
    for (const std::size_t person :
         std::span(people).subspan(first, std::min(inception.batch(), people.size() - first))) {
      for (std::size_t index = 0; index < codes; ++index) {
        jobs.push_back({crops[person], random_code(painter.latent_dim(), protocol.seed, person, index)});
      }
    }
    const std::vector<Image> images = painter.paint(jobs);
    append(painted, inception.features({images.size(), [&](std::size_t i) { return images[i]; }}, advance));
    append(painted_alone,
           inception.features({images.size(), [&](std::size_t i) { return person_alone(images[i], jobs[i].crop); }},
                              advance));
    for (std::size_t i = 0; i < images.size(); ++i) {
      if (i % codes > 0) between_codes.add(jobs[i].crop, images[i - 1], images[i]);
    }
  }

  quality.whole = distances(real, painted, codes, inception.threads());
  quality.person = distances(real_alone, painted_alone, codes, inception.threads());
  if (codes > 1) {
    quality.diversity = {between_codes.inside(), std::sqrt(mean_squared_distance(painted_alone, codes) /
                                                           mean_squared_distance(real_alone, people.size()))};
  }
  return quality;
}

ImageSet images_in(const std::filesystem::path& folder) {
  if (!is_directory(folder)) throw Error(formatted("{} is not a folder", folder.string()));
  std::vector<std::filesystem::path> files = list_files(folder);
  std::erase_if(files, std::not_fn(is_picture));
  if (files.size() < kFewestRows) {
    throw Error(formatted("{} has {} images, and a score needs {}; those in its folders are not read", folder.string(),
                          files.size(), kFewestRows));
  }
  return {files.size(), [files](std::size_t index) { return read_image(files[index]); }};
}

Quality measure_quality(const Features& real, const Features& generated, int threads) {
  return {.real = real.rows(), .generated = generated.rows(), .whole = distances(real, generated, 0, threads)};
}

}  // namespace pmc
