#include "pmc/train/eval/detections.hpp"

#include <map>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/citypersons.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/listing.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

Rectangle rectangle_of(const json& numbers, const fs::path& file) {
  const Rectangle box{numbers.at(0), numbers.at(1), numbers.at(2), numbers.at(3)};
  if (numbers.size() == 4 && box.width >= 0 && box.height >= 0) return box;
  throw Error(formatted("{}: {} is not a box; write [x, y, width, height]", file.string(), numbers.dump()));
}

Truth truth_from_mat(const fs::path& file) {
  Truth truth{file};
  for (const FrameBoxes& frame : read_citypersons_mat(file)) {
    truth.frames.push_back({std::to_string(truth.frames.size() + 1), frame.name});
    for (const PersonBox& person : frame.boxes) {
      const Box full = person.full.moved(kCityPersonsOrigin, kCityPersonsOrigin);
      const Rectangle box{1.0 * full.x, 1.0 * full.y, 1.0 * full.width, 1.0 * full.height};
      truth.frames.back().boxes.push_back(
          {box, box.height, person.visibility(), person.kind != PersonKind::pedestrian});
    }
  }
  return truth;
}

Truth truth_from_json(const fs::path& file) {
  const JsonList rows(file, "annotations");
  const json& content = rows.outline();
  Truth truth{file};
  for (const json& category : content.value("categories", json::array())) {
    if (!names_people(category.value("name", ""))) continue;
    truth.category = coco_id(category.at("id"));
    break;
  }
  std::map<std::string, std::size_t> places;
  for (const json& image : content.at("images")) {
    const std::string id = coco_id(image.at("id"));
    if (!places.emplace(id, truth.frames.size()).second) {
      throw Error(formatted("{}: two images have the id {}; give each its own", file.string(), id));
    }
    truth.frames.push_back({id, frame_name(image.value("im_name", image.value("file_name", "")))});
  }
  rows.for_each([&](const json& row, std::string_view) {
    const auto place = places.find(coco_id(row.at("image_id")));
    if (place == places.end()) {
      throw Error(formatted(R"({}: an annotation is for the image {}, which "images" lacks; add it)", file.string(),
                            row["image_id"].dump()));
    }
    if (coco_id(row.at("category_id")) != truth.category) return;
    const Rectangle box = rectangle_of(row.at("bbox"), file);
    truth.frames[place->second].boxes.push_back({box, row.value("height", box.height), row.value("vis_ratio", 1.0),
                                                 coco_flag(row, "ignore") || coco_flag(row, "iscrowd")});
  });
  return truth;
}

/// By id, and by name where only one frame has it.
std::map<std::string, std::size_t> index_frames(const Truth& truth) {
  std::map<std::string, std::size_t> places, uses;
  for (const TrueFrame& frame : truth.frames) ++uses[frame.name];
  for (std::size_t at = 0; at < truth.frames.size(); ++at) {
    places[truth.frames[at].id] = at;
    if (uses[truth.frames[at].name] == 1) places.try_emplace(truth.frames[at].name, at);
  }
  return places;
}

}  // namespace

Truth read_truth(const fs::path& file) {
  try {
    return extension_of(file) == ".mat" ? truth_from_mat(file) : truth_from_json(file);
  } catch (const json::exception& fault) {
    throw Error(formatted("{} is not a file of true boxes ({}); give val_gt.json, anno_val.mat or a COCO file",
                          file.string(), json_cause(fault)));
  }
}

Detections read_detections(const fs::path& file, const Truth& truth, const std::optional<std::string>& category) {
  const JsonList rows(file, "annotations");
  const std::string wanted = category.value_or(truth.category);
  const std::map<std::string, std::size_t> places = index_frames(truth);
  Detections detections(truth.frames.size());
  std::optional<std::string> other_category;
  try {
    rows.for_each([&](const json& row, std::string_view) {
      const std::string id = coco_id(row.at("image_id"));
      const auto place = places.find(places.contains(id) ? id : frame_name(id));
      if (place == places.end()) {
        throw Error(formatted("{} has a detection for the frame {}, which {} lacks; use the truth's image ids or names",
                              file.string(), id, truth.file.string()));
      }
      if (const std::string of = coco_id(row.at("category_id")); of == wanted) {
        detections[place->second].push_back({rectangle_of(row.at("bbox"), file), row.at("score")});
      } else {
        other_category = of;
      }
    });
  } catch (const json::exception& fault) {
    throw Error(
        formatted(R"({} is not a list of detections ({}); each needs "image_id", "category_id", "bbox" and "score")",
                  file.string(), json_cause(fault)));
  }
  if (other_category && std::ranges::all_of(detections, &std::vector<Detection>::empty)) {
    throw Error(
        formatted("{} has no detection of the category {}, but has some of {}; pass --category with its "
                  "pedestrians' category",
                  file.string(), wanted, *other_category));
  }
  for (std::vector<Detection>& frame : detections) std::ranges::stable_sort(frame, std::greater{}, &Detection::score);
  return detections;
}

}  // namespace pmc
