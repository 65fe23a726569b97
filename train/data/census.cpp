#include "pmc/train/data/census.hpp"

#include <ranges>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// What people stand on is no obstacle, however a tool's user has spelt it.
bool names_ground(const std::string& category) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"road",     "roadway",     "street",      "sidewalk",      "pavement",           "footpath",
       "walkway",  "path",        "crosswalk",   "zebracrossing", "pedestriancrossing", "ground",
       "floor",    "terrain",     "grass",       "parking",       "railtrack",          "lane",
       "bikelane", "lanemarking", "roadmarking", "drivablearea",  "driveablearea"});
  std::string name = lower_case(category);
  std::erase_if(name, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return std::ranges::any_of(kNames,
                             [&](std::string_view known) { return name == known || name == std::string(known) + 's'; });
}

/// Panoptic files outline the sky and the ground too. Converters drop "isthing", but keep COCO-Stuff's groups.
bool is_scenery(const json& category) {
  constexpr std::array kGroups{"ground", "floor", "plant", "sky", "water", "solid", "building", "wall", "ceiling"};
  if (names_ground(category["name"])) return true;
  if (category.contains("isthing")) return !coco_flag(category, "isthing");
  return std::ranges::contains(kGroups, coco_id(category.value("supercategory", json())));
}

std::uint8_t label_of_category(const json& category) {
  const std::string name = category.at("name");
  const std::uint8_t known = names_people(name) ? label::kPerson : label_named(name).value_or(label::kDynamic);
  if (known != label::kDynamic && has_instances(known)) return known;
  return is_scenery(category) ? label::kUnlabeled : label::kDynamic;
}

}  // namespace

Census::Census(const json& categories) {
  for (const json& category : categories) add(category);
}

void Census::add(const json& category) {
  by_id_[coco_id(category.at("id"))] = {label_of_category(category)};
  list_.push_back(category);
}

int Census::category_named(const std::string& name) {
  const auto [found, is_new] = by_name_.try_emplace(name, list_.size() + 1);
  if (is_new) add({{"id", found->second}, {"name", name}});
  return found->second;
}

std::optional<std::uint8_t> Census::count(const json& row) {
  const auto found = by_id_.find(coco_id(row.at("category_id")));
  if (found == by_id_.end()) return std::nullopt;
  Category& category = found->second;
  category.rows += !coco_flag(row, "iscrowd");
  if (category.label == label::kPerson) {
    ++people_;
    masked_people_ += row.contains("segmentation") && !row["segmentation"].empty();
  }
  return category.label;
}

FrameSource Census::frame(std::string name, fs::path image, fs::path file, const json& described, const json& rows) {
  std::vector<int> labels;
  for (const json& row : rows) labels.push_back(count(row).value_or(label::kDynamic));
  const std::string list = json_text(rows);
  return {.name = std::move(name),
          .image = std::move(image),
          .coco_file = std::move(file),
          .coco = frame_content(described, labels, std::string_view(list).substr(1, list.size() - 2))};
}

void Census::finish(Catalog& catalog, Split split, const fs::path& origin, bool images_suffice) const {
  // Roboflow lists an empty group, often called "people", before the category that has them.
  std::string people;
  for (const json& category : list_) {
    const std::string id = coco_id(category["id"]);
    if (by_id_.at(id).label == label::kPerson && (people.empty() || by_id_.at(id).rows > by_id_.at(people).rows))
      people = id;
  }
  // Files that could not be read may be where the people are, and their faults are the true cause.
  const auto is_faulty = [](const FrameSource& frame) { return !frame.faults.empty(); };
  const bool needs_masks = !images_suffice && std::ranges::none_of(catalog.splits | std::views::join, is_faulty);
  if (needs_masks && people.empty()) {
    throw Error(formatted(R"({}: no category is called "person" or "pedestrian"; rename the one that holds them)",
                          origin.string()));
  }
  if (needs_masks && people_ > 0 && masked_people_ == 0) {
    throw Error(
        formatted("{}: its people have boxes but no masks, and training needs masks; pmc_augment can still use "
                  "these frames, with --shapes-from another data set, and pmc_data check with --images-suffice",
                  origin.string()));
  }
  catalog.categories[static_cast<int>(split)] = {json_text(list_), people};
  settle_names(catalog.frames(split));
}

std::string frame_content(const json& described, std::span<const int> labels, std::string_view rows) {
  return formatted(R"({{"image":{},"labels":[{}],"annotations":[{}]}})", json_text(described), joined(labels, ","),
                   rows);
}

json row_around(int category, std::span<const double> points) {
  const auto [left, right] = std::ranges::minmax(points | std::views::stride(2));
  const auto [top, bottom] = std::ranges::minmax(points.subspan(1) | std::views::stride(2));
  return {{"category_id", category}, {"bbox", {left, top, right - left, bottom - top}}};
}

}  // namespace pmc
