// Pascal VOC's XML, as LabelImg and Roboflow write it too: a file for each image, with a box for each object. Pixels
// count from 1, and a box includes its last.

#include <charconv>
#include <cmath>
#include <pugixml.hpp>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/census.hpp"
#include "pmc/train/data/splits.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

bool is_voc(const fs::path& file) { return begins_with_any(file, {"<annotation>", "<annotation "}); }

/// The images, by their paths without the folders that only tell images from annotations.
class Images {
 public:
  explicit Images(const Tree& tree) : root_(tree.root) {
    for (const auto& [folder, names] : tree.folders) {
      const fs::path place = place_of(folder);
      for (const std::string& name : names) {
        if (is_picture(name)) files_.emplace(place / fs::path(name).stem(), folder / name);
      }
    }
  }

  /// The image of the file's own name. `stated` is what the file says, which converters often get wrong.
  fs::path of(const fs::path& file, std::string stated) const {
    std::ranges::replace(stated, '\\', '/');
    const fs::path place = place_of(file.parent_path());
    std::vector<std::string> found;
    for (const fs::path& stem : {file.stem(), fs::path(stated).stem()}) {
      for (auto [image, end] = files_.equal_range(place / stem); image != end; ++image) {
        if (!std::ranges::contains(found, image->second.native())) found.push_back(image->second);
      }
    }
    if (found.size() == 1) return found.front();
    if (found.empty()) throw Error(formatted("{} has no image of its name; add it, or remove the file", file.string()));
    throw Error(
        formatted("{} may annotate {}; mend its <filename>, or remove an image", file.string(), joined(found, " or ")));
  }

 private:
  fs::path place_of(const fs::path& folder) const {
    fs::path place;
    for (const fs::path& part : folder.lexically_relative(root_)) {
      const std::string name = lower_case(part.native());
      const bool is_role =
          names_images(name) || name.starts_with("anno") || name == "xml" || name == "xmls" || name == "labels";
      if (!is_role && name != ".") place /= part;
    }
    return place;
  }

  fs::path root_;
  std::multimap<fs::path, fs::path> files_;
};

double number_in(const pugi::xml_node& parent, const char* key, const fs::path& file) {
  const std::string_view text = parent.child_value(key);
  double number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure == std::errc() && end == text.end() && std::abs(number) <= 1e6) return number;
  throw Error(formatted("{}: a <{}> is missing or is not a number of pixels; mend it there", file.string(), key));
}

json row_of(const pugi::xml_node& object, const fs::path& file, Census& census) {
  const std::string name = object.child_value("name");
  if (name.empty()) throw Error(formatted("{}: an <object> has no <name>; mend it there", file.string()));
  const auto at = [&](const char* key) { return number_in(object.child("bndbox"), key, file); };
  if (at("xmax") < at("xmin") || at("ymax") < at("ymin"))
    throw Error(formatted("{}: a box ends before it starts; mend it there", file.string()));
  // Tools that count from 0 would start a box at the frame's edge outside it.
  const auto start = [&](const char* key) { return at(key) == 0 ? 0 : at(key) - 1; };
  json row = row_around(census.category_named(name), std::array{start("xmin"), start("ymin"), at("xmax"), at("ymax")});
  for (const char* flag : {"difficult", "truncated", "occluded"}) {
    if (object.child(flag).text().as_bool()) row[flag] = 1;
  }
  return row;
}

FrameSource read_frame(const fs::path& file, const Images& images, Census& census) try {
  const MappedFile mapped = open_text(file, kMaxAnnotationBytes);
  pugi::xml_document document;
  if (const pugi::xml_parse_result parsed = document.load_buffer(mapped.text().data(), mapped.text().size(),
                                                                 pugi::parse_default | pugi::parse_trim_pcdata);
      !parsed) {
    throw Error(formatted("{} is not valid XML ({} at byte {}); export it again", file.string(), parsed.description(),
                          parsed.offset));
  }
  const pugi::xml_node annotation = document.child("annotation");
  if (annotation.empty()) throw Error(formatted("{} is not one <annotation>; export it again", file.string()));
  json rows = json::array(), size = json::object();
  for (const pugi::xml_node& object : annotation.children("object")) rows.push_back(row_of(object, file, census));
  for (const char* side : {"width", "height"}) {
    // LabelImg writes 0 when it does not know.
    if (const int pixels = annotation.child("size").child(side).text().as_int(); pixels > 0) size[side] = pixels;
  }
  return census.frame(file.stem(), images.of(file, annotation.child_value("filename")), file, size, rows);
} catch (const Error& fault) {
  return {.name = file.stem(), .coco_file = file, .faults = {fault.what()}};
}

}  // namespace

fs::path sign_of_voc(const Tree& tree) { return tree.find_sample(".xml", is_voc); }

Catalog read_voc(const Tree& tree, const DatasetOptions& options) {
  Catalog catalog{.root = tree.root, .layout = "Pascal VOC"};
  const SplitLists lists(tree.root, "Main");
  const Images images(tree);
  Census census;
  for (const fs::path& file : tree.files_with(".xml")) {
    if (const std::optional<Split> split = lists.split_of(file); split && is_voc(file))
      catalog.frames(*split).push_back(read_frame(file, images, census));
  }
  if (catalog.empty()) return catalog;
  for (const Split split : kSplits) census.finish(catalog, split, tree.root, options.images_suffice);
  return catalog;
}

}  // namespace pmc
