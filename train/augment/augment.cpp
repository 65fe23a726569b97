#include "pmc/train/augment/augment.hpp"

#include <fmt/core.h>

#include <deque>
#include <future>
#include <numeric>

#include "pmc/engine/threads.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/train/augment/augmenter.hpp"
#include "pmc/train/augment/output.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/in_order.hpp"
#include "pmc/train/json.hpp"
#include "pmc/train/stopwatch.hpp"
#include "pmc/train/workers.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Each holds a frame or two in memory.
constexpr int kMostWorkers = 32;
/// A run gives up after a whole round of the sources without room, but not after fewer tries than this.
constexpr std::size_t kLeastPatience = 20;

void validate(const Dataset& dataset, const AugmentOptions& options) {
  validate(options.placement);
  if (!dataset.has(options.split)) {
    throw Error(fmt::format("{} has no {} frames; choose the other split with --split", dataset.root().string(),
                            split_name(options.split)));
  }
  dataset.require_files(options.split);
}

std::string fingerprint(const Scenes& scenes) {
  std::uint64_t hash = scenes.dataset().catalog().mapping_fingerprint();
  for (const FrameSource& source : scenes.sources()) hash = stable_hash(source.name, hash);
  return fmt::format("{} {} frames{}, {:016x}", scenes.count(), split_name(scenes.split()),
                     scenes.box_source() == BoxSource::citypersons ? " with CityPersons' boxes" : "", hash);
}

json recipe_of(std::span<const Model> models, const Scenes& scenes, const Scenes& teacher,
               const AugmentOptions& options) {
  std::uint64_t weights = 0;
  for (const Model& model : models) {
    const std::string checksum = model.checksum();
    weights = checksum.empty() ? stable_hash(MappedFile(model.file().path()).text(), weights)
                               : stable_hash(checksum, weights);
  }
  const auto& [people, height, visibility] = options.placement;
  return {{"model", fmt::format("{:016x}", weights)},
          {"data", fingerprint(scenes)},
          {"shapes", fingerprint(teacher)},
          {"seed", options.seed},
          {"people", {people.low, people.high}},
          {"heights", {height.low, height.high}},
          {"visibility", {visibility.low, visibility.high}}};
}

/// Reads and places on worker threads, paints on the caller's, and writes on worker threads, all at once.
class Pipeline {
 public:
  Pipeline(const Scenes& scenes, const Habits& habits, const Output& output, const AugmentOptions& options,
           AugmentReport& report)
      : scenes_(scenes),
        habits_(habits),
        output_(output),
        options_(options),
        report_(report),
        order_(scenes.count()),
        workers_(std::min(options.threads > 0 ? options.threads : default_threads(), kMostWorkers)) {
    // Shuffled, so that a short run is not all of one city.
    std::iota(order_.begin(), order_.end(), 0);
    Random(options.seed, "sources").shuffle(std::span(order_));
  }

  /// Returns the attempts that made a frame.
  std::vector<std::size_t> run(Composer& composer) {
    const std::size_t depth = workers_.count() + composer.frames_at_once();
    std::vector<std::size_t> made;
    std::vector<Draft> drafts;
    for (std::size_t attempt = 0, failures = 0; made.size() < report_.frames; ++attempt) {
      while (planning_.size() < std::min(depth, report_.frames - made.size())) {
        planning_.push_back(workers_.submit([this, ahead = attempt + planning_.size()] { return plan(ahead); }));
      }
      std::optional<Draft> draft = pop(planning_);
      if (draft && draft->people.empty()) {
        ++report_.without_room;
        if (++failures >= std::max(scenes_.count(), kLeastPatience)) throw no_room();
        continue;
      }
      failures = 0;
      if (made.size() < options_.previews) last_previewed_ = attempt;
      made.push_back(attempt);
      report_.frames_kept += !draft;
      if (draft) drafts.push_back(std::move(*draft));
      if (drafts.size() == composer.frames_at_once() || made.size() == report_.frames)
        paint_and_write(composer, std::exchange(drafts, {}));
      while (writing_.size() > depth) pop(writing_);
      options_.progress("Augmenting", made.size(), report_.frames);
    }
    while (!writing_.empty()) pop(writing_);
    return made;
  }

 private:
  template <class Result>
  static Result pop(std::deque<std::future<Result>>& queue) {
    std::future<Result> first = std::move(queue.front());
    queue.pop_front();
    return first.get();
  }

  /// Nothing if the frame has been written before.
  std::optional<Draft> plan(std::size_t attempt) const {
    const std::size_t index = order_[attempt % order_.size()];
    Draft draft{attempt, &scenes_.sources()[index]};
    if (output_.has(attempt, *draft.source)) return std::nullopt;
    {
      const TimedScope reading(report_.seconds.read);
      draft.scene = scenes_.read(index, Dataset::Parts::all);
    }
    const TimedScope placing(report_.seconds.place);
    draft.people = Placer(habits_, options_.placement, options_.seed).place(draft.scene, attempt);
    return draft;
  }

  void paint_and_write(Composer& composer, std::vector<Draft> drafts) {
    {
      const TimedScope painting(report_.seconds.paint);
      composer.paint(drafts);
    }
    for (Draft& draft : drafts) {
      const bool with_preview = last_previewed_ && draft.attempt <= *last_previewed_;
      writing_.push_back(workers_.submit([this, with_preview, painted = std::move(draft)]() mutable {
        const TimedScope writing(report_.seconds.write);
        Draft freed_when_written = std::move(painted);
        output_.write(freed_when_written, with_preview);
      }));
    }
  }

  Error no_room() const {
    const auto& [people, height, visibility] = options_.placement;
    return Error(fmt::format(
        "no frame of {} has free ground for {} or more people of {} to {} pixels who are {} to {} "
        "visible; widen --heights or --visibility, or lower --people",
        scenes_.dataset().root().string(), people.low, height.low, height.high, visibility.low, visibility.high));
  }

  const Scenes& scenes_;
  const Habits& habits_;
  const Output& output_;
  const AugmentOptions& options_;
  AugmentReport& report_;
  std::vector<std::size_t> order_;
  std::optional<std::size_t> last_previewed_;
  std::deque<std::future<std::optional<Draft>>> planning_;
  std::deque<std::future<void>> writing_;
  Workers workers_;  // Last, so that a fault waits for the jobs before anything that they use goes.
};

/// One pass over a split's maps, to learn from its people, to export its annotations, or both.
struct Pass {
  Survey* survey = nullptr;
  std::string_view part;
  std::vector<CocoWriter*> files;

  void run(const Scenes& scenes, const Annotator& annotator, const AugmentOptions& options) const {
    const auto read = [&](std::size_t index) {
      const Scene scene = scenes.read(index, survey != nullptr ? survey->parts(index) : Dataset::Parts::maps);
      const FrameSource& source = scenes.sources()[index];
      return std::pair(
          survey != nullptr ? survey->observe(scene, index) : Survey::Sighting(),
          files.empty() ? json() : export_frame(options.out, part, source.name, source.image, scene, annotator));
    };
    produce_in_order(
        scenes.count(), options.threads, read, [&](std::size_t index, std::pair<Survey::Sighting, json> found) {
          if (survey != nullptr) survey->add(std::move(found.first));
          for (CocoWriter* file : files) file->add(found.second);
          options.progress(fmt::format("Reading the {} split", split_name(scenes.split())), index + 1, scenes.count());
          return true;
        });
  }
};

/// The untouched validation frames, to score a detector on. Returns whether there are any that fit.
bool export_val(const Scenes& scenes, const Scenes& val, const Annotator& annotator, const AugmentOptions& options) {
  if (val.count() == 0 || scenes.split() == Split::val) return false;
  if (val.box_source() != scenes.box_source() || Annotator(val).categories() != annotator.categories() ||
      std::ranges::any_of(val.sources(), &fs::path::empty, &FrameSource::image)) {
    options.say(
        "The validation frames are not exported: they lack images, or the training frames' kind of boxes or "
        "categories.");
    return false;
  }
  CocoWriter file(options.out, part::kVal, annotator, CocoWriter::Use::scoring);
  Pass{nullptr, part::kVal, {&file}}.run(val, annotator, options);
  file.finish();
  return true;
}

void say_limits(std::span<const Model> models, const Scenes& scenes, std::size_t unlabelled,
                const AugmentOptions& options) {
  if (unlabelled > 0) {
    options.say(fmt::format(
        "{} frames have no label maps: people go on ground that looks like that under real people, and "
        "only annotated objects can hide them. Check the previews.{}",
        unlabelled,
        models.back().config().use_maps ? " The model was trained with label maps, and will paint worse without."
                                        : ""));
  }
  const auto lacks_instances = [](const FrameSource& source) { return source.instances.empty(); };
  if (scenes.box_source() == BoxSource::masks && std::ranges::any_of(scenes.sources(), lacks_instances)) {
    options.say("Some frames have no instance maps: any real people in them get no boxes of their own.");
  }
  if (models.back().size() < options.placement.height.high) {
    options.say(fmt::format("People over {} pixels are painted at that size and enlarged.", models.back().size()));
  }
  if (std::ranges::any_of(models, [](const Model& model) { return !model.info().finished; })) {
    options.say("A model is from before the end of its stage.");
  }
}

void run(Device& device, std::span<const Model> models, const Dataset& dataset, const AugmentOptions& options,
         AugmentReport& report) {
  const std::optional<CityPersons> boxes = CityPersons::find(dataset, options.citypersons);
  const Scenes scenes(dataset, options.split, boxes);
  if (!options.citypersons.empty() && scenes.box_source() != BoxSource::citypersons) {
    throw Error(fmt::format("{} has no boxes for the {} frames of {}; give the file of that split",
                            options.citypersons.string(), split_name(options.split), dataset.root().string()));
  }
  const Scenes teacher = options.shapes_from
                             ? Scenes(*options.shapes_from, Split::train, CityPersons::find(*options.shapes_from))
                             : Scenes(dataset, Split::train, boxes);
  const Annotator annotator(scenes);
  report.frames = options.frames.value_or(scenes.count());
  json recipe = recipe_of(models, scenes, teacher, options);
  if (boxes) recipe["citypersons"] = fmt::format("{:016x}", boxes->fingerprint());
  const Output output(options.out, std::array{dataset.root(), teacher.dataset().root()}, recipe, report.frames, scenes,
                      annotator);
  const std::size_t unlabelled =
      std::ranges::count_if(scenes.sources(), [&](const FrameSource& source) { return !scenes.is_labelled(source); });
  say_limits(models, scenes, unlabelled, options);
  Composer composer(device, load_stages(device, models, options.placement.height, {.compute = options.compute}),
                    options.seed);
  output.claim();

  std::optional<TimedScope> surveying(report.seconds.survey);
  CocoWriter original(options.out, part::kOriginal, annotator), merged(options.out, "merged", annotator);
  Survey survey(teacher, options.placement.height.high, unlabelled > 0);
  const bool is_own_teacher = !options.shapes_from && options.split == Split::train;
  if (!is_own_teacher) Pass{&survey}.run(teacher, annotator, options);
  Pass{is_own_teacher ? &survey : nullptr, part::kOriginal, {&original, &merged}}.run(scenes, annotator, options);
  const Habits habits = std::move(survey).finish();
  report.shapes = habits.shapes.size();
  original.finish();
  write_yolo_index(options.out, annotator, export_val(scenes, Scenes(dataset, Split::val, boxes), annotator, options));
  surveying.reset();

  report.people = output.finish(Pipeline(scenes, habits, output, options, report).run(composer), merged);
}

}  // namespace

AugmentReport augment(Device& device, std::span<const Model> models, const Dataset& dataset,
                      const AugmentOptions& options) {
  validate(dataset, options);
  AugmentReport report;
  {
    const TimedScope all(report.seconds.total);
    run(device, models, dataset, options, report);
  }
  return report;
}

std::string AugmentReport::text() const {
  std::string lines = fmt::format("{} new frames with {} new people, from {} shapes\n", frames, people, shapes);
  if (frames_kept > 0) lines += fmt::format("{} of the frames were there already\n", frames_kept);
  if (without_room > 0) lines += fmt::format("{} times a source had no room, and the next was taken\n", without_room);
  return lines + fmt::format(
                     "{:.1f} s: surveying {:.1f}, then side by side reading {:.1f}, placing {:.1f}, painting {:.1f}, "
                     "writing {:.1f}\n",
                     seconds.total, seconds.survey, seconds.read, seconds.place, seconds.paint, seconds.write);
}

std::string AugmentReport::json() const {
  const nlohmann::ordered_json times{{"total", seconds.total}, {"survey", seconds.survey}, {"read", seconds.read},
                                     {"place", seconds.place}, {"paint", seconds.paint},   {"write", seconds.write}};
  return json_text(nlohmann::ordered_json{{"frames", frames},
                                          {"people", people},
                                          {"frames_kept", frames_kept},
                                          {"without_room", without_room},
                                          {"shapes", shapes},
                                          {"seconds", times}}) +
         "\n";
}

}  // namespace pmc
