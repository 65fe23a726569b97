#include "pmc/train/augment/augment.hpp"

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/augment/augmenter.hpp"
#include "pmc/train/augment/pipeline.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/in_order.hpp"
#include "pmc/train/json.hpp"
#include "pmc/train/stopwatch.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

void validate(const Dataset& dataset, const AugmentOptions& options) {
  validate(options.placement);
  if (!dataset.has(options.split)) {
    throw Error(formatted("{} has no {} frames; choose the other split with --split", dataset.root().string(),
                          split_name(options.split)));
  }
  dataset.require_files(options.split);
}

/// The first frame whose people nothing marks, or null.
const FrameSource* find_unannotated(const Scenes& scenes) {
  if (scenes.box_source() != BoxSource::masks) return nullptr;
  const auto found = std::ranges::find_if(scenes.sources(), &fs::path::empty, &FrameSource::instances);
  return found == scenes.sources().end() ? nullptr : &*found;
}

void check_annotations(const Scenes& scenes, const AugmentOptions& options) {
  if (!options.citypersons.empty() && scenes.box_source() != BoxSource::citypersons) {
    throw Error(formatted("{} has no boxes for the {} frames of {}; give the file of that split",
                          options.citypersons.string(), split_name(options.split), scenes.dataset().root().string()));
  }
  if (const FrameSource* const bare = find_unannotated(scenes); bare != nullptr && !options.shapes_from) {
    throw Error(
        formatted("{} has no instance map, so a detector would learn anyone in it as background; add the map, or "
                  "for frames with nobody in them pass --shapes-from with a data set that has people",
                  bare->image.string()));
  }
}

std::string fingerprint(const Scenes& scenes) {
  std::uint64_t hash = scenes.dataset().catalog().mapping_fingerprint();
  for (const FrameSource& source : scenes.sources()) hash = stable_hash(source.name, hash);
  return formatted("{} {} frames{}, {:016x}", scenes.count(), split_name(scenes.split()),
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
  return {{"model", formatted("{:016x}", weights)},
          {"data", fingerprint(scenes)},
          {"shapes", fingerprint(teacher)},
          {"seed", options.seed},
          {"people", {people.low, people.high}},
          {"heights", {height.low, height.high}},
          {"visibility", {visibility.low, visibility.high}}};
}

/// The rows that YOLO's labels have no way to hold, so that a YOLO detector learns them as background.
class Crowds {
 public:
  void count(const json& entry, const Annotator& annotator, bool from_user) {
    for (const json& row : entry["annotations"]) {
      if (row["iscrowd"] != 1) continue;
      ++count_;
      const auto is_people = [&](const json& of) { return of["id"] == row["category_id"] && names_people(of["name"]); };
      const bool is_single = row["bbox"][2].get<double>() <= 0.7 * row["bbox"][3].get<double>();
      if (from_user && is_single &&
          std::any_of(annotator.categories().begin(), annotator.categories().end(), is_people))
        singles_.push_back(entry["image"]["yolo_name"]);
    }
  }

  std::size_t count() const { return count_; }

  void say(const AugmentOptions& options) const {
    constexpr std::size_t kMostNamed = 10;
    if (count_ == 0) return;
    options.say(
        formatted("{} crowds and ignored regions are \"iscrowd\" in the COCO files. YOLO's labels cannot hold them, "
                  "so a YOLO detector learns them as background.",
                  count_));
    if (singles_.empty()) return;
    options.say(
        formatted("{} of them have the shape of one person, as when CVAT marks every brushed mask as a crowd. If they "
                  "are, set their \"iscrowd\" to 0. They are in {}{}",
                  singles_.size(), joined(std::span(singles_).first(std::min(singles_.size(), kMostNamed)), ", "),
                  singles_.size() > kMostNamed ? " and others." : "."));
  }

 private:
  std::size_t count_ = 0;
  /// Each one's frame.
  std::vector<std::string> singles_;
};

/// Where a pass exports to.
struct Exports {
  Ledger& out;
  Crowds crowds;
};

/// One pass over a split's maps, to learn from its people, to export its annotations, or both.
struct Pass {
  Survey* survey = nullptr;
  std::string_view part;
  std::vector<CocoWriter*> files;
  Exports* exports = nullptr;

  void run(const Scenes& scenes, const Annotator& annotator, const AugmentOptions& options) const {
    const auto read = [&](std::size_t index) {
      const Scene scene = scenes.read(index, survey != nullptr ? survey->parts(index) : Dataset::Parts::maps);
      const FrameSource& source = scenes.sources()[index];
      return std::pair(
          survey != nullptr ? survey->observe(scene, index) : Survey::Sighting(),
          files.empty() ? json() : export_frame(exports->out, part, source.name, source.image, scene, annotator));
    };
    produce_in_order(
        scenes.count(), options.threads, read, [&](std::size_t index, std::pair<Survey::Sighting, json> found) {
          if (survey != nullptr) survey->add(std::move(found.first));
          for (CocoWriter* file : files) file->add(found.second);
          if (exports != nullptr)
            exports->crowds.count(found.second, annotator, scenes.box_source() == BoxSource::coco);
          options.progress(formatted("Reading the {} split", split_name(scenes.split())), index + 1, scenes.count());
          return true;
        });
  }
};

/// The untouched validation frames, to score a detector on. Returns whether there are any that fit.
bool export_val(const Scenes& scenes, const Scenes& val, const Annotator& annotator, Exports& exports,
                const AugmentOptions& options) {
  if (scenes.split() == Split::val) return false;
  if (val.count() == 0 || val.box_source() != scenes.box_source() ||
      std::ranges::any_of(val.sources(), &fs::path::empty, &FrameSource::image) || find_unannotated(val) != nullptr) {
    options.say(
        "There are no validation frames with images and the training frames' kind of annotations, so "
        "yolo/data.yaml validates on frames that it trains on.");
    return false;
  }
  CocoWriter file(exports.out, part::kVal, annotator, CocoWriter::Use::scoring);
  Pass{nullptr, part::kVal, {&file}, &exports}.run(val, annotator, options);
  file.finish();
  return true;
}

void say_limits(std::span<const Model> models, const Scenes& scenes, std::size_t unlabelled,
                const AugmentOptions& options) {
  if (unlabelled > 0) {
    options.say(formatted(
        "{} frames have no label maps: people go on ground that looks like that under real people, and "
        "only annotated objects can hide them. Check the previews.{}",
        unlabelled,
        models.back().config().use_maps ? " The model was trained with label maps, and will paint worse without."
                                        : ""));
  }
  if (find_unannotated(scenes) != nullptr) {
    options.say("Some frames have no instance maps: any real people in them get no boxes of their own.");
  }
  if (models.back().size() < options.placement.height.high) {
    options.say(formatted("People over {} pixels are painted at that size and enlarged.", models.back().size()));
  }
  if (std::ranges::any_of(models, [](const Model& model) { return !model.info().finished; })) {
    options.say("A model is from before the end of its stage.");
  }
}

}  // namespace

AugmentReport augment(Device& device, std::span<const Model> models, const Dataset& dataset,
                      const AugmentOptions& options) {
  validate(dataset, options);
  const Stopwatch whole;
  const std::optional<CityPersons> boxes = CityPersons::find(dataset, options.citypersons);
  const Scenes scenes(dataset, options.split, boxes);
  check_annotations(scenes, options);
  const Scenes teacher = options.shapes_from
                             ? Scenes(*options.shapes_from, Split::train, CityPersons::find(*options.shapes_from))
                             : Scenes(dataset, Split::train, boxes);
  const Annotator annotator(scenes);
  AugmentReport report{.frames = options.frames.value_or(scenes.count())};
  json recipe = recipe_of(models, scenes, teacher, options);
  recipe["categories"] = formatted("{:016x}", stable_hash(json_text(annotator.categories())));
  recipe["from_maps"] = dataset.has_labels();
  if (boxes) recipe["citypersons"] = formatted("{:016x}", boxes->fingerprint());
  const Output output(options.out, std::array{dataset.root(), teacher.dataset().root()}, recipe, report.frames, scenes,
                      annotator);
  const std::size_t unlabelled =
      std::ranges::count_if(scenes.sources(), [&](const FrameSource& source) { return !scenes.is_labelled(source); });
  say_limits(models, scenes, unlabelled, options);
  Composer composer(device, load_stages(device, models, options.placement.height, {.compute = options.compute}),
                    options.seed);
  output.claim();

  const Stopwatch surveying;
  Ledger& out = output.ledger();
  Exports exports{out};
  CocoWriter original(out, part::kOriginal, annotator), merged(out, "merged", annotator);
  Survey survey(teacher, options.placement.height.high, unlabelled > 0);
  const bool is_own_teacher = !options.shapes_from && options.split == Split::train;
  if (!is_own_teacher) Pass{&survey}.run(teacher, annotator, options);
  Pass{is_own_teacher ? &survey : nullptr, part::kOriginal, {&original, &merged}, &exports}.run(scenes, annotator,
                                                                                                options);
  const Habits habits = std::move(survey).finish();
  report.shapes = habits.shapes.size();
  original.finish();
  write_yolo_index(out, annotator, export_val(scenes, Scenes(dataset, Split::val, boxes), annotator, exports, options));
  exports.crowds.say(options);
  report.not_in_yolo = exports.crowds.count();
  report.seconds.survey = surveying.seconds();

  report.people = output.finish(make_frames(scenes, habits, composer, output, options, report), merged);
  report.seconds.total = whole.seconds();
  return report;
}

std::string AugmentReport::text() const {
  std::string lines = formatted("{} new frames with {} new people, from {} shapes\n", frames, people, shapes);
  if (frames_kept > 0) lines += formatted("{} of the frames were there already\n", frames_kept);
  if (without_room > 0) lines += formatted("{} times a source had no room, and the next was taken\n", without_room);
  return lines + formatted(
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
                                          {"not_in_yolo", not_in_yolo},
                                          {"seconds", times}}) +
         "\n";
}

}  // namespace pmc
