#include "pmc/train/eval/detections.hpp"

#include <map>
#include <ranges>
#include <set>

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

/// The one category that is called people and has rows, or else the file's only one.
std::string people_category(const json& categories, const std::set<std::string>& used, const fs::path& file) {
  if (categories.empty()) return "1";
  if (categories.size() == 1) return coco_id(categories[0].at("id"));
  std::vector<std::string> named, in_use, all;
  for (const json& category : categories) {
    const std::string id = coco_id(category.at("id")), name = category.value("name", "");
    all.push_back(formatted("{} ({})", id, name));
    if (names_people(name)) named.push_back(id);
    if (names_people(name) && used.contains(id)) in_use.push_back(id);
  }
  if (in_use.size() == 1 || (in_use.empty() && !named.empty())) return in_use.empty() ? named.front() : in_use.front();
  throw Error(formatted("{} has {} categories of people; pass --truth-category with one of {}", file.string(),
                        in_use.size(), joined(all | std::views::take(20), ", ")));
}

/// Names the fields that say how much of a person is seen, or that they are hard, in ways that have no common scale.
void add_unread_fields(const json& row, std::set<std::string>& fields) {
  const auto attributes = row.find("attributes");
  for (const json* holder : {&row, attributes != row.end() ? &*attributes : &row}) {
    for (const char* key :
         {"difficult", "occluded", "occlusion", "occl", "truncated", "visibility", "vis_bbox", "vbox"}) {
      if (coco_flag(*holder, key)) fields.insert(key);
    }
  }
}

Truth truth_from_json(const fs::path& file, const std::optional<std::string>& category) {
  const JsonList rows(file, "annotations");
  const json &content = rows.outline(), &images = content.at("images");
  const json categories = content.value("categories", json::array());
  Truth truth{file};
  std::set<std::string> used;
  rows.for_each([&](const json& row, std::string_view) { used.insert(coco_id(row.at("category_id"))); });
  truth.category = category ? *category : people_category(categories, used, file);
  if (category && !used.contains(*category))
    throw Error(formatted("{} has no box of the category {}", file.string(), *category));

  std::map<std::string, std::size_t> places;
  for (const json& image : images) {
    const std::string id = coco_id(image.at("id"));
    if (!places.emplace(id, truth.frames.size()).second) {
      throw Error(formatted("{}: two images have the id {}; give each its own", file.string(), id));
    }
    truth.frames.push_back(
        {id, frame_name(image.value("im_name", image.value("file_name", ""))), {}, image.value("yolo_name", "")});
  }
  for (std::size_t place = 0; place < categories.size(); ++place) {
    if (coco_id(categories[place].at("id")) == truth.category && !images.empty() && images.at(0).contains("yolo_name"))
      truth.yolo_category = std::to_string(place + 1);
  }

  std::set<std::string> unread;
  std::size_t frame_heights = 0;
  rows.for_each([&](const json& row, std::string_view) {
    const auto place = places.find(coco_id(row.at("image_id")));
    if (place == places.end()) {
      throw Error(formatted(R"({}: an annotation is for the image {}, which "images" lacks; add it)", file.string(),
                            row["image_id"].dump()));
    }
    if (coco_id(row.at("category_id")) != truth.category) return;
    const Rectangle box = rectangle_of(row.at("bbox"), file);
    // pycococreator repeats the frame's width and height in every row.
    const json& image = images.at(place->second);
    const double stated = row.value("height", box.height);
    const bool is_frames =
        stated != box.height &&
        (image.contains("height") ? coco_id(image["height"]) == coco_id(stated) : row.contains("width"));
    frame_heights += is_frames;
    if (!row.contains("vis_ratio")) add_unread_fields(row, unread);
    truth.frames[place->second].boxes.push_back({box, is_frames ? box.height : stated, row.value("vis_ratio", 1.0),
                                                 coco_flag(row, "ignore") || coco_flag(row, "iscrowd")});
  });
  if (frame_heights > 0)
    truth.notes.push_back(
        formatted(R"(The "height" of {} rows is their frame's, so their boxes' heights are used)", frame_heights));
  if (!unread.empty()) {
    truth.notes.push_back(
        formatted(R"(The truth's "{}" is not read: people without a "vis_ratio" count as fully visible)",
                  joined(unread, R"(", ")")));
  }
  return truth;
}

/// Ultralytics turns a name of digits into a number, which loses its zeros.
std::string name_key(const std::string& name) {
  std::string stem = frame_name(name);
  if (stem.empty() || stem.find_first_not_of("0123456789") != std::string::npos) return stem;
  return stem.substr(std::min(stem.find_first_not_of('0'), stem.size() - 1));
}

/// The truth's frames by one kind of key. A key that several have finds none.
class FrameIndex {
 public:
  void add(const std::string& key, std::size_t frame) {
    if (const auto [found, is_new] = frames_.try_emplace(key, frame); found->second != frame)
      found->second = std::nullopt;
  }
  std::optional<std::size_t> find(const std::string& key) const {
    const auto found = frames_.find(key);
    return found == frames_.end() ? std::nullopt : found->second;
  }

 private:
  std::map<std::string, std::optional<std::size_t>> frames_;
};

/// The detections that name their frame in one way, by category.
struct Group {
  std::map<std::string, std::vector<Detection>> found;
  std::size_t frame = 0;
};
/// By image_id and, if the rows have one, file_name.
using Groups = std::map<std::pair<std::string, std::string>, Group>;

/// Sets each group's frame. All of a file's ids are read the same way: as the truth's ids, or as its frames' names.
void place_groups(Groups& groups, const Truth& truth, std::optional<DetectionOptions::Key> chosen,
                  const fs::path& file) {
  using enum DetectionOptions::Key;
  FrameIndex ids, names, links;
  for (const auto [index, frame] : std::views::enumerate(truth.frames)) {
    ids.add(frame.id, index);
    names.add(name_key(frame.name), index);
    if (frame.yolo_name.empty()) continue;
    names.add(name_key(frame.yolo_name), index);
    links.add(frame.yolo_name, index);
  }
  const auto frame_of = [&](const Groups::key_type& key, DetectionOptions::Key by) {
    const auto& [image_id, file_name] = key;
    if (by == id) return ids.find(image_id);
    return links.find(file_name).or_else(
        [&] { return names.find(name_key(file_name.empty() ? image_id : file_name)); });
  };
  const auto keys = std::views::keys(groups);
  const auto placed = [&](DetectionOptions::Key by) {
    return std::ranges::count_if(keys, [&](const auto& key) { return frame_of(key, by).has_value(); });
  };
  const bool has_file_names = std::ranges::none_of(keys, [](const auto& key) { return key.second.empty(); });
  if (!chosen && !has_file_names && placed(id) == std::ssize(groups) && placed(name) == std::ssize(groups)) {
    for (const auto& key : keys) {
      if (frame_of(key, id) == frame_of(key, name)) continue;
      throw Error(
          formatted("{}: its image_id {} is one frame's id in {}, and another's name; pass --frames-by id, or for "
                    "Ultralytics --frames-by name",
                    file.string(), key.first, truth.file.string()));
    }
  }
  const DetectionOptions::Key by = chosen.value_or(placed(name) + has_file_names > placed(id) ? name : id);
  for (auto& [key, group] : groups) {
    const std::optional<std::size_t> frame = frame_of(key, by);
    if (!frame) {
      throw Error(formatted(
          "{} has a detection for the frame {}, which {} lacks or has twice; use the truth's image ids or names",
          file.string(), key.first, truth.file.string()));
    }
    group.frame = *frame;
  }
}

/// Throws Error if the boxes show that another category than `wanted` holds the detector's pedestrians.
void check_category(const Groups& groups, const Truth& truth, const std::string& wanted, const fs::path& file) {
  // Each category's best score on each pedestrian, summed. Detectors put every class on a box, but at low scores.
  std::map<std::string, double> evidence;
  for (const Group& group : std::views::values(groups)) {
    for (const auto& [category, detections] : group.found) {
      double& sum = evidence[category];
      for (const TrueBox& person : truth.frames[group.frame].boxes) {
        double best = 0;
        for (const auto& [box, score] : detections) {
          if (!person.ignored && 3 * shared_area(box, person.box) >= box.area() + person.box.area())
            best = std::max(best, score);
        }
        sum += best;
      }
    }
  }
  if (evidence.empty()) return;
  const auto& [likeliest, most] = *std::ranges::max_element(evidence, {}, [](const auto& pair) { return pair.second; });
  if (!evidence.contains(wanted)) {
    throw Error(
        formatted("{} has no detection of the category {}, but has some of {}; pass --category with its "
                  "pedestrians' category",
                  file.string(), wanted, likeliest));
  }
  if (most > 2 * evidence[wanted]) {
    throw Error(
        formatted("{}: the pedestrians' category should be {}, but it is {} that lies on them; pass --category "
                  "with the right one",
                  file.string(), wanted, likeliest));
  }
}

}  // namespace

double shared_area(const Rectangle& a, const Rectangle& b) {
  const double width = std::min(a.x + a.width, b.x + b.width) - std::max(a.x, b.x);
  const double height = std::min(a.y + a.height, b.y + b.height) - std::max(a.y, b.y);
  return width > 0 && height > 0 ? width * height : 0;
}

Truth read_truth(const fs::path& file, const std::optional<std::string>& category) try {
  const std::string extension = extension_of(file);
  if (extension == ".odgt" || extension == ".xml" || extension == ".txt" || extension == ".yaml" ||
      extension == ".vbb") {
    throw Error(
        formatted("{}: true boxes are not read from {} files; convert them to a COCO file", file.string(), extension));
  }
  return extension == ".mat" ? truth_from_mat(file) : truth_from_json(file, category);
} catch (const json::exception& fault) {
  throw Error(formatted("{} is not a file of true boxes ({}); give val_gt.json, anno_val.mat or a COCO file",
                        file.string(), json_cause(fault)));
}

Detections read_detections(const fs::path& file, const Truth& truth, const DetectionOptions& options) {
  Groups groups;
  try {
    JsonList(file, "annotations").for_each([&](const json& row, std::string_view) {
      Group& group = groups[{coco_id(row.at("image_id")), row.value("file_name", "")}];
      group.found[coco_id(row.at("category_id"))].push_back({rectangle_of(row.at("bbox"), file), row.at("score")});
    });
  } catch (const json::exception& fault) {
    throw Error(
        formatted(R"({} is not a list of detections ({}); each needs "image_id", "category_id", "bbox" and "score")",
                  file.string(), json_cause(fault)));
  }
  place_groups(groups, truth, options.frames_by, file);

  // Ultralytics' rows name the link in our YOLO folder, and have its stem for an id.
  const bool is_ultralytics = !truth.yolo_category.empty() && std::ranges::all_of(groups, [&](const auto& entry) {
    const auto& [image_id, file_name] = entry.first;
    return file_name == truth.frames[entry.second.frame].yolo_name && name_key(image_id) == name_key(file_name);
  });
  const std::string wanted = options.category.value_or(is_ultralytics ? truth.yolo_category : truth.category);
  if (!options.category) check_category(groups, truth, wanted, file);

  Detections detections(truth.frames.size());
  for (Group& group : std::views::values(groups)) detections[group.frame].append_range(group.found[wanted]);
  for (std::vector<Detection>& frame : detections) std::ranges::stable_sort(frame, std::greater{}, &Detection::score);
  return detections;
}

}  // namespace pmc
