#include "pmc/train/augment/scene.hpp"

#include <cmath>
#include <fstream>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/coco_mask.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

using nlohmann::json;

/// Nothing for what is not a person.
std::optional<PersonBox> box_of(std::uint8_t of, bool crowd, std::uint16_t id, const Box& seen) {
  if (of != label::kPerson && of != label::kRider) return std::nullopt;
  if (crowd) return PersonBox{PersonKind::group, of, seen, kNoVisibleBox};
  if (of == label::kRider) return PersonBox{PersonKind::rider, id, seen, seen};
  const Box full = is_upright(seen) ? full_box(seen) : seen;
  return PersonBox{PersonKind::pedestrian, id, full, intersection(full, seen)};
}

/// The whole pixels that a COCO "bbox" touches.
Box box_around(const json& bbox) {
  const auto at = [&](int index) { return std::clamp(bbox[index].get<double>(), -1e6, 1e6); };
  const int x = static_cast<int>(std::floor(at(0))), y = static_cast<int>(std::floor(at(1)));
  return {x, y, static_cast<int>(std::ceil(at(0) + at(2))) - x, static_cast<int>(std::ceil(at(1) + at(3))) - y};
}

bool has_pixels(const Frame& frame, std::uint16_t id) { return id != 0 && frame.region(id) != nullptr; }

/// Fills in what exporters leave out and detectors need.
void complete(json& row, const FrameSource& source, const Box& frame) {
  row["iscrowd"] = coco_flag(row, "iscrowd") || coco_flag(row, "ignore") ? 1 : 0;
  row.erase("ignore");
  const json& bbox = row["bbox"];
  const bool has_box =
      bbox.is_array() && bbox.size() == 4 && std::all_of(bbox.begin(), bbox.end(), std::mem_fn(&json::is_number));
  if (has_box && row["area"].is_number()) return;
  const Patch mask = mask_of(row, frame);
  if (!has_box && mask.box.empty()) {
    throw Error(formatted(R"({}: an annotation of {} has neither a mask nor a "bbox" of four numbers; remove it)",
                          source.coco_file.string(), source.name));
  }
  if (!has_box) row["bbox"] = box_json(mask.box);
  row["area"] = mask.box.empty() ? bbox[2].get<double>() * bbox[3].get<double>() : mask.area();
}

void read_rows(const FrameSource& source, Scene& scene) {
  json content = coco_content(source, scene.frame.bounds());
  for (std::size_t index = 0; index < content["annotations"].size(); ++index) {
    json& row = scene.coco.emplace_back(std::move(content["annotations"][index]));
    complete(row, source, scene.frame.bounds());
    const std::uint8_t of = content["labels"][index];
    const std::uint16_t id = scene.frame.annotation_ids[index];
    const Box seen = box_around(row["bbox"]);
    if (const auto box = box_of(of, row["iscrowd"] == 1, id, seen)) scene.people.push_back(*box);
    if (of != label::kUnlabeled && !has_pixels(scene.frame, id)) scene.unmasked.push_back(seen);
  }
}

/// The instances of each frame of an augmented data set that its manifest says were painted.
std::map<std::string, std::vector<std::uint16_t>> read_synthetic(const std::filesystem::path& root) try {
  std::map<std::string, std::vector<std::uint16_t>> found;
  std::ifstream manifest(root / "manifest.jsonl");
  for (std::string line; std::getline(manifest, line);) {
    const json row = json::parse(line);
    std::vector<std::uint16_t>& ids = found[frame_name(row.at("image"))];
    ids = row.value("synthetic", ids);
    for (const json& person : row.at("people")) ids.push_back(person.at("instance_id"));
  }
  return found;
} catch (const json::exception& fault) {
  throw Error(formatted("{} is damaged ({}); remove it, and run pmc_augment there again",
                        (root / "manifest.jsonl").string(), json_cause(fault)));
}

}  // namespace

bool Scene::is_ground(int x, int y) const {
  const std::uint8_t of = frame.labels.at(x, y);
  return labelled ? (of >= label::kGround && of <= label::kRailTrack) || of == label::kTerrain
                  : of == label::kUnlabeled;
}

int Scene::ground_below(const Box& box, const std::function<bool(int, int)>& is_part) const {
  int nearest = frame.labels.height;
  for (int x = box.x; x < box.right(); ++x) {
    const int highest = box.bottom() - 1 - box.height / 20;
    int y = box.bottom() - 1;
    while (y >= highest && !is_part(x, y)) --y;
    if (y < highest) continue;
    while (y < nearest && !is_ground(x, y)) ++y;
    nearest = std::min(nearest, y);
  }
  return std::max(nearest, box.bottom());
}

bool Scene::is_inside(const Box& box) const {
  // Outlines that were drawn by hand stop a pixel or two short of the frame's edge.
  return intersection(box.grown(3), frame.bounds()) == box.grown(3);
}

bool Scene::stands_in_view(const Region& region) const {
  const Box& box = region.box;
  if (!is_inside(box)) return false;
  const int ground = ground_below(box, [&](int x, int y) { return frame.instances.at(x, y) == region.id; });
  return ground - box.bottom() <= 1 + box.height / 50;
}

Scene scene_of(Frame frame, bool labelled) {
  if (frame.instances.empty()) {
    frame.labels = {frame.image.width, frame.image.height};
    frame.instances = {frame.image.width, frame.image.height};
  }
  Scene scene{std::move(frame), labelled};
  for (const auto& [id, seen, area] : scene.frame.regions) {
    if (const auto box = box_of(label_of(id), !is_instance(id), id, seen)) scene.people.push_back(*box);
  }
  return scene;
}

Scenes::Scenes(Dataset dataset, Split split, const std::optional<CityPersons>& citypersons)
    : dataset_(std::move(dataset)), split_(split) {
  if (citypersons && citypersons->covers(sources())) citypersons_ = citypersons;
  if (dataset_.catalog().augmented && !dataset_.is_coco()) synthetic_ = read_synthetic(dataset_.root());
}

BoxSource Scenes::box_source() const {
  return dataset_.is_coco() ? BoxSource::coco : citypersons_ ? BoxSource::citypersons : BoxSource::masks;
}

bool Scenes::is_labelled(const FrameSource& source) const {
  return !source.labels.empty() || (!source.instances.empty() && dataset_.catalog().cityscapes_instances);
}

Scene Scenes::read(std::size_t index, Dataset::Parts parts) const {
  const FrameSource& source = sources()[index];
  Scene scene = scene_of(dataset_.read(source, parts), is_labelled(source));
  const Frame& frame = scene.frame;
  scene.box_source = box_source();
  scene.split = split_;
  if (const auto found = synthetic_.find(source.name); found != synthetic_.end()) scene.synthetic = found->second;
  if (citypersons_) {
    scene.people = citypersons_->boxes(source, frame);
    for (const PersonBox& person : scene.people) {
      if (person.kind != PersonKind::ignore && !has_pixels(frame, person.instance))
        scene.unmasked.push_back(person.full);
    }
  } else if (dataset_.is_coco()) {
    scene.people.clear();
    read_rows(source, scene);
  }
  return scene;
}

}  // namespace pmc
