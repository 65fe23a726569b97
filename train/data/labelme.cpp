// labelme's own format: a JSON file for each image, with its "shapes". Those of one label and "group_id" are one
// object.

#include <cmath>
#include <numbers>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/census.hpp"
#include "pmc/train/data/splits.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int kCircleCorners = 32;

/// By its start, so that one that is cut off is still reported.
bool is_labelme(const fs::path& file) {
  return begins_with_any(file, {R"("shapes":)", R"("imagePath":)", R"("imageData":)"});
}

struct Object {
  std::string label;
  json group;
  std::vector<double> points;
  json polygons = json::array();
};

/// A circle is stored as its centre and a point of its edge.
std::vector<double> circle_outline(const std::vector<double>& points) {
  const double radius = std::hypot(points[2] - points[0], points[3] - points[1]);
  std::vector<double> outline;
  for (int corner = 0; corner < kCircleCorners; ++corner) {
    const double angle = 2 * std::numbers::pi * corner / kCircleCorners;
    outline.insert(outline.end(), {points[0] + radius * std::cos(angle), points[1] + radius * std::sin(angle)});
  }
  return outline;
}

/// Points and lines enclose nothing, and are counted in `open_shapes`.
std::vector<Object> objects_of(const json& shapes, const fs::path& file, std::size_t& open_shapes) {
  std::vector<Object> objects;
  for (const json& shape : shapes.get_ref<const json::array_t&>()) {
    const std::string type =
        shape.value("shape_type", json()).is_null() ? "polygon" : shape["shape_type"].get<std::string>();
    if (type == "point" || type == "points" || type == "line" || type == "linestrip") {
      ++open_shapes;
      continue;
    }
    std::vector<double> points;
    for (const json& point : shape.at("points")) {
      for (const int axis : {0, 1}) points.push_back(std::clamp(point.at(axis).get<double>(), -1e6, 1e6));
    }
    const bool is_box = type == "rectangle" || type == "oriented_rectangle" || type == "rotation";
    if (!is_box && type != "polygon" && type != "circle") {
      throw Error(
          formatted(R"({} has a shape of the type "{}", which is not read; draw it as a polygon, or export the )"
                    "data set as COCO or as masks",
                    file.string(), type));
    }
    if (points.size() < 4) throw Error(formatted("{} has a {} with under two points; remove it", file.string(), type));
    if (type == "circle") points = circle_outline(points);

    const Object wanted{shape.at("label"), shape.value("group_id", json())};
    const auto found = std::ranges::find_if(objects, [&](const Object& other) {
      return !wanted.group.is_null() && other.group == wanted.group && other.label == wanted.label;
    });
    Object& object = found != objects.end() ? *found : objects.emplace_back(wanted);
    object.points.append_range(points);
    if (!is_box) object.polygons.push_back(points);
  }
  return objects;
}

/// Renaming a pair of files leaves the old name in "imagePath", where it may be another image's by now.
fs::path find_image(const fs::path& file, std::string stated) {
  std::ranges::replace(stated, '\\', '/');
  const fs::path named = file.parent_path() / stated,
                 beside = fs::path(file).replace_extension(fs::path(stated).extension());
  std::error_code unusable;
  const bool has_named = fs::is_regular_file(named, unusable),
             has_beside = is_picture(beside) && fs::is_regular_file(beside, unusable);
  if (has_named && has_beside && !fs::equivalent(named, beside, unusable)) {
    throw Error(formatted(R"({} lies beside {}, but its "imagePath" is {}; mend it there)", file.string(),
                          beside.string(), named.string()));
  }
  if (has_named || has_beside) return has_beside ? beside : named;
  throw Error(formatted(R"({} is missing, and {} annotates it; add it, since "imageData" is not read)", named.string(),
                        file.string()));
}

FrameSource read_frame(const fs::path& file, const std::string& name, Census& census, std::size_t& open_shapes) try {
  const json content = read_json(file);
  json rows = json::array();
  for (const Object& object : objects_of(content.at("shapes"), file, open_shapes)) {
    json& row = rows.emplace_back(row_around(census.category_named(object.label), object.points));
    if (!object.polygons.empty()) row["segmentation"] = object.polygons;
    if (object.label == "__ignore__") row["iscrowd"] = 1;
  }
  const json size{{"width", content.value("imageWidth", json())}, {"height", content.value("imageHeight", json())}};
  return census.frame(name, find_image(file, content.at("imagePath")), file, size, rows);
} catch (const json::exception& fault) {
  return {.name = name,
          .coco_file = file,
          .faults = {formatted("{} is not a labelme file ({}); save it again", file.string(), json_cause(fault))}};
} catch (const Error& fault) {
  return {.name = name, .coco_file = file, .faults = {fault.what()}};
}

}  // namespace

fs::path sign_of_labelme(const Tree& tree) { return tree.find_sample(".json", is_labelme); }

Catalog read_labelme(const Tree& tree, const DatasetOptions& options) {
  Catalog catalog{.root = tree.root, .layout = "labelme"};
  const SplitLists lists(tree.root, "Main");
  Census census;
  std::size_t open_shapes = 0;
  for (const fs::path& file : tree.files_with(".json")) {
    if (const std::optional<Split> split = lists.split_of(file); split && is_labelme(file)) {
      const std::string name = file.lexically_relative(tree.root).replace_extension();
      catalog.frames(*split).push_back(read_frame(file, name, census, open_shapes));
    }
  }
  if (open_shapes > 0)
    catalog.notes.push_back(formatted("{} points and lines enclose nothing, and are left out", open_shapes));
  if (catalog.empty()) return catalog;
  for (const Split split : kSplits) census.finish(catalog, split, tree.root, options.images_suffice);
  return catalog;
}

}  // namespace pmc
