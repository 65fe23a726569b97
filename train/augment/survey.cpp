#include "pmc/train/augment/survey.hpp"

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/in_order.hpp"
#include "pmc/train/statistics.hpp"

namespace pmc {
namespace {

constexpr std::size_t kFramesForGrounds = 200;

std::string origin_of(const Scenes& scenes) {
  return formatted("the {} split of {}", split_name(scenes.split()), scenes.dataset().root().string());
}

}  // namespace

Survey::Survey(const Scenes& scenes, int tallest, bool with_grounds)
    : scenes_(scenes), tallest_(tallest), with_grounds_(with_grounds) {}

Dataset::Parts Survey::parts(std::size_t index) const {
  const bool sampled = index % (1 + scenes_.count() / kFramesForGrounds) == 0;
  return with_grounds_ && sampled ? Dataset::Parts::all : Dataset::Parts::maps;
}

Survey::Sighting Survey::observe(const Scene& scene, std::size_t index) const {
  Sighting sighting{find_figures(scene)};
  if (!scene.frame.image.empty()) sighting.grounds = looks_under(scene, sighting.figures);
  for (const PersonBox& person : scene.people) {
    if (!is_well_visible(scene, person)) continue;
    const Mask shape = patch_of(scene.frame.instances, *scene.frame.region(person.instance)).mask;
    sighting.shapes.emplace_back(stable_hash(scenes_.sources()[index].name, person.instance),
                                 shape.height > tallest_ ? scale_mask(shape, tallest_) : shape);
  }
  return sighting;
}

void Survey::add(Sighting sighting) {
  figures_.push_back(std::move(sighting.figures));
  for (auto& [key, shape] : sighting.shapes) shapes_.add(key, std::move(shape));
  grounds_.insert(grounds_.end(), sighting.grounds.begin(), sighting.grounds.end());
}

Habits Survey::finish() && {
  if (shapes_.size() == 0) {
    throw Error(
        formatted("{} has no mask of a person who stands in full view; pass --shapes-from with a data set that has",
                  origin_of(scenes_)));
  }
  if (with_grounds_ && grounds_.empty()) {
    throw Error(
        formatted("frames without label maps need images of the ground that people stand on, and {} has none; "
                  "pass --shapes-from with a data set that has images",
                  origin_of(scenes_)));
  }
  return {HeightModel(figures_, origin_of(scenes_)), std::move(shapes_), std::move(grounds_)};
}

HeightErrors test_heights(const Scenes& train, const Scenes& val, int threads,
                          const std::function<void(std::size_t, std::size_t)>& progress) {
  std::size_t done = 0;
  const auto figures_of = [&](const Scenes& scenes) {
    std::vector<std::vector<Figure>> frames;
    produce_in_order(
        scenes.count(), threads,
        [&](std::size_t index) { return find_figures(scenes.read(index, Dataset::Parts::maps)); },
        [&](std::size_t, std::vector<Figure> figures) {
          frames.push_back(std::move(figures));
          if (progress) progress(++done, train.count() + val.count());
          return true;
        });
    return frames;
  };
  const std::vector<std::vector<Figure>> tests = figures_of(val);
  if (std::ranges::all_of(tests, [](const auto& figures) { return std::ranges::all_of(figures, &Figure::is_car); })) {
    throw Error(formatted("{} has no pedestrians to predict; give a data set with both splits", origin_of(val)));
  }
  const HeightModel model(figures_of(train), origin_of(train));
  std::vector<double> of_model, of_line;
  for (const std::vector<Figure>& figures : tests) {
    for (std::size_t index = 0; index < figures.size(); ++index) {
      const Figure& person = figures[index];
      if (person.is_car) continue;
      of_model.push_back(std::abs(model.predict_left_out(figures, index) / person.height - 1));
      of_line.push_back(std::abs(model.line(person.foot) / person.height - 1));
    }
  }
  return {of_model.size(), median(of_model), median(of_line)};
}

}  // namespace pmc
