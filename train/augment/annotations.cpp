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
    return json::parse(scenes.dataset().catalog().categories_of(scenes.split()).list);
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

Annotator::Annotator(const Scenes& scenes) : categories_(categories_of(scenes)), split_(scenes.split()) {
  for (std::size_t place = 0; place < categories_.size(); ++place)
    places_.emplace(coco_id(categories_[place]["id"]), place);
  if (scenes.box_source() != BoxSource::coco) return;
  const Catalog& catalog = scenes.dataset().catalog();
  const std::string& people = catalog.categories_of(split_).people;
  const std::size_t place = people.empty() ? add_category({{"name", "person"}}) : places_.at(people);
  person_category_ = categories_[place]["id"];
  add_other_split(catalog, split_ == Split::train ? Split::val : Split::train);
}

std::size_t Annotator::add_category(json category) {
  for (int id = 1; !category.contains("id") || places_.contains(coco_id(category["id"])); ++id) category["id"] = id;
  places_.emplace(coco_id(category["id"]), categories_.size());
  categories_.push_back(std::move(category));
  return categories_.size() - 1;
}

// Tools number each file's categories afresh, and list only those that it uses, so names decide.
void Annotator::add_other_split(const Catalog& catalog, Split other) {
  const auto& [list, people] = catalog.categories_of(other);
  if (list.empty()) return;
  for (const json& category : json::parse(list)) {
    const std::string id = coco_id(category["id"]);
    const auto has_its_name = [&](const json& own) {
      return lower_case(own["name"].get<std::string>()) == lower_case(category["name"].get<std::string>());
    };
    const auto same_id = places_.find(id);
    const auto same_name = std::find_if(categories_.begin(), categories_.end(), has_its_name);
    if (id == people) {
      other_places_[id] = places_.at(coco_id(person_category_));
    } else if (same_id != places_.end() && has_its_name(categories_[same_id->second])) {
      other_places_[id] = same_id->second;
    } else {
      other_places_[id] = same_name != categories_.end() ? same_name - categories_.begin() : add_category(category);
    }
  }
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
    scene.synthetic.push_back(person.box.instance);
    if (scene.box_source != BoxSource::coco) continue;
    scene.coco.emplace_back(mask_row(person.visible, frame.bounds(), person_category_, false))["synthetic"] = true;
    frame.annotation_ids.push_back(person.box.instance);
  }
}

json Annotator::rows(const Scene& scene) const {
  json rows = json::array();
  const Frame& frame = scene.frame;
  const auto add = [&](json row, std::uint16_t instance) {
    if (std::ranges::contains(scene.synthetic, instance)) row["synthetic"] = true;
    rows.push_back(std::move(row));
  };
  if (scene.box_source == BoxSource::coco) {
    for (json row : scene.coco) {
      // Readers match ids by value and type, so they are spelt as in the list.
      row["category_id"] =
          categories_[(scene.split == split_ ? places_ : other_places_).at(coco_id(row["category_id"]))]["id"];
      rows.push_back(std::move(row));
    }
  } else if (scene.box_source == BoxSource::citypersons) {
    for (const PersonBox& person : scene.people) {
      json row = citypersons_row(person);
      if (const Region* const region = is_instance(person.instance) ? frame.region(person.instance) : nullptr)
        row["segmentation"] = encode_segmentation(patch_of(frame.instances, *region), frame.bounds());
      add(std::move(row), person.instance);
    }
  } else {
    for (const Region& region : scene.frame.regions) {
      if (!is_instance(region.id) && region.id < label::kPerson) continue;
      add(mask_row(patch_of(frame.instances, region), frame.bounds(), category_of(label_of(region.id)),
                   !is_instance(region.id)),
          region.id);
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
