#include "pmc/train/augment/annotations.hpp"

#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/coco_mask.hpp"

namespace pmc {
namespace {

using nlohmann::json;

/// Cityscapes' classes with instances, from 1 for a person, and after them "dynamic".
int category_of(std::uint8_t of) {
  return (of == label::kDynamic ? static_cast<int>(kLabelClasses.size()) : of) - label::kPerson + 1;
}

json categories_of(const Scenes& scenes) {
  if (scenes.box_source() == BoxSource::coco) {
    return json::parse(scenes.dataset().catalog().coco_categories[static_cast<int>(scenes.split())]);
  }
  if (scenes.box_source() == BoxSource::citypersons) return {{{"id", 1}, {"name", "pedestrian"}}};
  json categories = json::array();
  const auto add = [&](std::uint8_t of) {
    categories.push_back({{"id", category_of(of)}, {"name", kLabelClasses[of].name}});
  };
  const std::size_t end = scenes.dataset().has_labels() ? kLabelClasses.size() : label::kPerson + 1;
  for (std::size_t of = label::kPerson; of < end; ++of) add(of);
  if (scenes.dataset().has_labels()) add(label::kDynamic);
  return categories;
}

json mask_fields(const Patch& mask, const Box& frame) {
  return {{"bbox", box_json(mask.box)}, {"area", mask.area()}, {"segmentation", encode_segmentation(mask, frame)}};
}

json mask_row(const Patch& mask, const Box& frame, const json& category, bool crowd) {
  json row = mask_fields(mask, frame);
  row.update({{"category_id", category}, {"iscrowd", crowd ? 1 : 0}});
  return row;
}

/// As in val_gt.json, with everything but pedestrians in their category as regions to ignore.
json citypersons_row(const PersonBox& person) {
  const auto as_stored = [](const Box& box) { return box_json(box.moved(kCityPersonsOrigin, kCityPersonsOrigin)); };
  return {{"category_id", 1},
          {"iscrowd", person.kind == PersonKind::pedestrian ? 0 : 1},
          {"bbox", as_stored(person.full)},
          {"vis_bbox", as_stored(person.visible)},
          {"area", person.full.area()},
          {"height", person.full.height},
          {"vis_ratio", person.visibility()}};
}

/// A row that nobody hides stays as it was written.
void hide(json& row, std::span<const NewPerson> added, const Box& frame) {
  Patch mask = mask_of(row, frame);
  const int before = mask.area();
  for (const NewPerson& person : added) {
    person.visible.for_each_pixel([&](int x, int y) {
      if (mask.box.contains(x, y)) mask.mask.at(x - mask.box.x, y - mask.box.y) = 0;
    });
  }
  if (mask.area() != before) row.update(mask_fields(mask.trimmed(), frame));
}

}  // namespace

Annotator::Annotator(const Scenes& scenes) : categories_(categories_of(scenes)) {
  const auto people = std::find_if(categories_.begin(), categories_.end(),
                                   [](const json& category) { return names_people(category["name"]); });
  for (const json& category : categories_) places_.emplace(coco_id(category["id"]), places_.size());
  if (people != categories_.end()) {
    person_category_ = (*people)["id"];
    return;
  }
  int unused = 1;
  while (places_.contains(std::to_string(unused))) ++unused;
  person_category_ = unused;
  places_.emplace(std::to_string(unused), categories_.size());
  categories_.push_back({{"id", unused}, {"name", "person"}});
}

void Annotator::update(Scene& scene, std::span<const NewPerson> added) const {
  Frame& frame = scene.frame;
  const Frame before{.regions = std::exchange(frame.regions, find_regions(frame.instances))};
  for (PersonBox& person : scene.people) {
    const Region *const was = before.region(person.instance), *const is = frame.region(person.instance);
    if (is_instance(person.instance) && was != nullptr && is != nullptr && is->box != was->box) {
      person.visible = intersection(person.visible, is->box);
    }
  }
  for (json& row : scene.coco) hide(row, added, frame.bounds());
  for (const NewPerson& person : added) {
    scene.people.push_back(person.box);
    if (scene.box_source != BoxSource::coco) continue;
    scene.coco.push_back(mask_row(person.visible, frame.bounds(), person_category_, false));
    frame.annotation_ids.push_back(person.box.instance);
  }
}

json Annotator::rows(const Scene& scene) const {
  json rows = json::array();
  if (scene.box_source == BoxSource::coco) {
    for (json row : scene.coco) {
      // Readers match ids by value and type, so they are spelt as in the list.
      row["category_id"] = categories_[places_.at(coco_id(row["category_id"]))]["id"];
      rows.push_back(std::move(row));
    }
  } else if (scene.box_source == BoxSource::citypersons) {
    for (const PersonBox& person : scene.people) rows.push_back(citypersons_row(person));
  } else {
    for (const Region& region : scene.frame.regions) {
      if (!is_instance(region.id) && region.id < label::kPerson) continue;
      rows.push_back(mask_row(patch_of(scene.frame.instances, region), scene.frame.bounds(),
                              category_of(label_of(region.id)), !is_instance(region.id)));
    }
  }
  return rows;
}

std::string Annotator::yolo_labels(const json& rows, const Box& frame) const {
  std::string lines;
  for (const json& row : rows) {
    const std::array<double, 4> box = row["bbox"];
    const auto across = [&](double x) { return std::clamp(x / frame.width, 0.0, 1.0); };
    const auto down = [&](double y) { return std::clamp(y / frame.height, 0.0, 1.0); };
    const double left = across(box[0]), right = across(box[0] + box[2]), top = down(box[1]),
                 bottom = down(box[1] + box[3]);
    if (row["iscrowd"] == 1 || right <= left || bottom <= top) continue;
    lines += formatted("{} {:.6f} {:.6f} {:.6f} {:.6f}\n", places_.at(coco_id(row["category_id"])), (left + right) / 2,
                       (top + bottom) / 2, right - left, bottom - top);
  }
  return lines;
}

}  // namespace pmc
