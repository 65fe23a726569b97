#include "pmc/train/augment/augmenter.hpp"

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/augment/compose.hpp"
#include "pmc/train/data/in_order.hpp"

namespace pmc {
namespace {

template <class Pixel>
bool fills(const Raster<Pixel>& raster, const Box& bounds) {
  return raster.bounds() == bounds && static_cast<double>(raster.pixels.size()) == bounds.area();
}

void check_sizes(const Frame& frame) {
  const Box bounds = frame.image.bounds();
  if (bounds.empty() || !fills(frame.image, bounds)) {
    throw Error(formatted("the frame's image is {}x{}, and has {} pixels; there is nothing to paint on", bounds.width,
                          bounds.height, frame.image.pixels.size()));
  }
  if (frame.labels.empty() && frame.instances.empty()) return;
  if (fills(frame.labels, bounds) && fills(frame.instances, bounds)) return;
  throw Error(formatted(
      "the frame's image is {}x{}, its labels {}x{} and its instances {}x{}; give both maps at its size, or neither",
      bounds.width, bounds.height, frame.labels.width, frame.labels.height, frame.instances.width,
      frame.instances.height));
}

/// Whether the labels cover the street as well as the objects. Throws Error at one that Cityscapes lacks.
bool shows_scenery(const LabelMap& labels) {
  bool scenery = false;
  for_each_run(labels, [&](const Box& run, std::uint8_t of) {
    if (of >= kLabelClasses.size()) {
      throw Error(formatted("the frame has label {} at {},{}; use Cityscapes' label ids, from 0 to {}", of, run.x,
                            run.y, kLabelClasses.size() - 1));
    }
    scenery = scenery || (of != label::kUnlabeled && !has_instances(of));
  });
  return scenery;
}

/// Lends a frame to a draft, and takes it back however the work ends.
class Loan {
 public:
  Loan(Frame& frame, bool labelled, std::uint64_t index)
      : owner_(frame), draft_{.attempt = index, .scene = scene_of(std::move(frame), labelled)} {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { owner_ = std::move(draft_.scene.frame); }

  Draft& draft() { return draft_; }

 private:
  Frame& owner_;
  Draft draft_;
};

}  // namespace

PlacementModel::PlacementModel(const Dataset& dataset, const PlacementOptions& options, int threads)
    : options_(options) {
  validate(options);
  const Scenes scenes(dataset, Split::train, CityPersons::find(dataset));
  Survey survey(scenes, options.height.high, dataset.has_images(Split::train));
  produce_in_order(
      scenes.count(), threads,
      [&](std::size_t index) { return survey.observe(scenes.read(index, survey.parts(index)), index); },
      [&](std::size_t, Survey::Sighting sighting) {
        survey.add(std::move(sighting));
        return true;
      });
  habits_ = std::make_shared<Habits>(std::move(survey).finish());
}

std::vector<LoadedModel> load_stages(Device& device, std::span<const Model> models, Range<int> heights,
                                     const PainterOptions& options) {
  std::vector<LoadedModel> stages;
  for (const Model& model : models) {
    if (model.size() < heights.low && &model != &models.back()) continue;
    stages.emplace_back(device, model, options);
    if (model.size() >= heights.high) break;
  }
  return stages;
}

Augmenter::Augmenter(Device& device, std::span<const LoadedModel> stages, PlacementModel placement, std::uint64_t seed)
    : placement_(std::move(placement)),
      placer_(std::make_unique<Placer>(*placement_.habits_, placement_.options_, seed)) {
  if (stages.empty() || !std::ranges::is_sorted(stages, {}, &LoadedModel::size)) {
    throw Error("an augmenter needs one model or more, the smallest first");
  }
  composer_ = std::make_unique<Composer>(device, stages, seed);
}

Augmenter::Augmenter(Augmenter&&) noexcept = default;
Augmenter& Augmenter::operator=(Augmenter&&) noexcept = default;
Augmenter::~Augmenter() = default;

std::vector<NewPerson> Augmenter::augment(Frame& frame, std::uint64_t index) {
  check_sizes(frame);
  const bool labelled = shows_scenery(frame.labels);
  if (!labelled && placement_.habits_->grounds.empty()) {
    throw Error("a frame without label maps needs a PlacementModel from a data set that has images");
  }
  frame.regions = find_regions(frame.instances);

  Loan loan(frame, labelled, index);
  Draft& draft = loan.draft();
  draft.people = placer_->place(draft.scene, index);
  composer_->paint({&draft, 1});
  draft.scene.frame.regions = find_regions(draft.scene.frame.instances);
  return std::move(draft.people);
}

}  // namespace pmc
