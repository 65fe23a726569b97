// Ultralytics' format: data.yaml names the classes and each split's images, and each image has a text file with a line
// for each object, "CLASS CX CY W H" or "CLASS X0 Y0 X1 Y1 ...", in shares of the image's size.

#include <yaml-cpp/yaml.h>

#include <charconv>
#include <cmath>
#include <ranges>
#include <set>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/census.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::size_t kMaxYamlBytes = std::size_t{1} << 20, kMaxListBytes = std::size_t{1} << 28;
/// Exporters let a box leave its image by a little. A coordinate in pixels is far beyond this.
constexpr double kMostOverhang = 0.5;

/// Without blank ones, and without the marks that Windows' editors add.
std::vector<std::string> lines_of(const fs::path& file, std::size_t limit) {
  const MappedFile mapped = open_text(file, limit);
  std::string_view text = mapped.text();
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (const std::size_t start = line.find_first_not_of(" \t"); start != std::string_view::npos)
      lines.emplace_back(line.substr(start, line.find_last_not_of(" \t") + 1 - start));
  }
  return lines;
}

/// Throws Error, saying what is wrong but not where.
json parse_object(std::string_view line, std::size_t classes) {
  std::vector<double> numbers;
  while (!line.empty()) {
    const std::string_view word = line.substr(0, line.find_first_of(" \t"));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    if (word.empty()) continue;
    const auto [end, failure] = std::from_chars(word.begin(), word.end(), numbers.emplace_back());
    if (failure != std::errc() || end != word.end()) throw Error("it holds something other than numbers");
  }
  const double index = numbers.front();
  if (std::trunc(index) != index || index < 0 || index >= static_cast<double>(classes))
    throw Error(formatted(R"(its class is {:g}, and "names" has 0 to {})", index, classes - 1));
  const std::span<const double> values = std::span(numbers).subspan(1);
  if (values.size() < 4 || values.size() % 2 != 0)
    throw Error(formatted("it has {} coordinates, which is neither a box nor a polygon", values.size()));
  if (!std::ranges::all_of(values, [](double at) { return at >= -kMostOverhang && at <= 1 + kMostOverhang; }))
    throw Error("its coordinates are not shares of the image's size, from 0 to 1");

  const int category = static_cast<int>(index) + 1;
  if (values.size() == 4) {
    const double x = values[0], y = values[1], across = values[2] / 2, down = values[3] / 2;
    if (across < 0 || down < 0) throw Error("its box has a negative size");
    return row_around(category, std::array{x - across, y - down, x + across, y + down});
  }
  json row = row_around(category, values);
  // Four corners are an oriented box, and nobody's outline.
  if (values.size() > 8) row["segmentation"] = json::array({std::vector(values.begin(), values.end())});
  return row;
}

/// The last folder called "images" becomes "labels". Without one, the labels lie beside the images.
fs::path in_labels(const fs::path& images) {
  std::vector<fs::path> parts(images.begin(), images.end());
  if (const auto last = std::ranges::find_last(parts, fs::path("images")); !last.empty()) last.front() = "labels";
  return std::ranges::fold_left(parts, fs::path(), std::divides{});
}

class YoloReader {
 public:
  explicit YoloReader(const fs::path& file)
      : file_(file), catalog_{.root = file.has_parent_path() ? file.parent_path() : ".", .layout = "YOLO"} {}

  Catalog read(bool images_suffice) && try {
    const YAML::Node settings = YAML::Load(std::string(open_text(file_, kMaxYamlBytes).text()));
    if (settings["kpt_shape"]) throw fault("it describes key points, which are not read; export boxes or polygons");
    read_names(settings["names"]);
    if (const YAML::Node path = settings["path"]; path && !path.IsNull()) base_ = path.as<std::string>();
    for (const Split split : kSplits) {
      const YAML::Node places = settings[std::string(split_name(split))];
      if (!places || places.IsNull()) continue;
      for (const std::string& place :
           places.IsSequence() ? places.as<std::vector<std::string>>() : std::vector{places.as<std::string>()}) {
        add_place(split, locate(place));
      }
    }
    for (const Split split : kSplits) census_.finish(catalog_, split, file_, images_suffice);
    if (unlabelled_ > 0)
      catalog_.notes.push_back(
          formatted("{} images have no label file, which in YOLO means that they are empty", unlabelled_));
    return std::move(catalog_);
  } catch (const YAML::Exception& cause) {
    throw fault(formatted(R"(it is not a YOLO data.yaml ({}); it needs "train", "val" and "names")", cause.what()));
  }

 private:
  Error fault(const std::string& cause) const { return Error(formatted("{}: {}", file_.string(), cause)); }

  void read_names(const YAML::Node& names) {
    if (!names || names.size() == 0) throw fault(R"(it has no "names"; list the classes there)");
    json categories;
    for (classes_ = 0; classes_ < names.size(); ++classes_) {
      if (!names[classes_]) throw fault(formatted(R"("names" lacks the class {}; number them from 0)", classes_));
      categories.push_back({{"id", classes_ + 1}, {"name", names[classes_].as<std::string>()}});
    }
    census_ = Census(categories);
  }

  /// "path" is often that of another machine, and Roboflow writes "../train/images" for "train/images".
  fs::path locate(std::string place) const {
    std::ranges::replace(place, '\\', '/');
    std::error_code unusable;
    const bool has_base = !base_.empty() && fs::is_directory(catalog_.root / base_, unusable);
    const fs::path base = has_base ? catalog_.root / base_ : catalog_.root;
    const fs::path stated = base / place, inside = place.starts_with("../") ? base / place.substr(3) : stated;
    const bool has_stated = fs::exists(stated, unusable), has_inside = fs::exists(inside, unusable);
    if (has_stated && has_inside && !fs::equivalent(stated, inside, unusable)) {
      throw fault(
          formatted("{} may mean {} or {}; write the full path there", place, stated.string(), inside.string()));
    }
    if (has_stated || has_inside) return has_inside ? inside : stated;
    throw fault(formatted("{} does not exist; write the images' path there, relative to this file", stated.string()));
  }

  void add_place(Split split, const fs::path& place) {
    const bool is_folder = fs::is_directory(place);
    std::vector<fs::path> images;
    if (is_folder) {
      images = list_files_below(place);
      std::erase_if(images, std::not_fn(is_picture));
    } else {
      for (const std::string& line : lines_of(place, kMaxListBytes)) images.push_back(place.parent_path() / line);
    }
    std::set<fs::path> paired;
    for (const fs::path& image : images) {
      const fs::path labels = (in_labels(image.parent_path()) / image.filename()).replace_extension(".txt");
      FrameSource& frame = catalog_.frames(split).emplace_back(read_frame(image, labels));
      if (is_folder) frame.name = image.lexically_relative(place).replace_extension();
      if (!paired.insert(labels).second)
        frame.faults.push_back(
            formatted("{} shares {} with another image; remove or rename one", image.string(), labels.string()));
    }
    if (!images.empty() && std::ranges::none_of(paired, is_there)) {
      throw fault(
          formatted("no image of {} has a label file, such as {}; add them", place.string(), paired.begin()->string()));
    }
    if (!is_folder || !fs::is_directory(in_labels(place))) return;
    for (const fs::path& labels : list_files_below(in_labels(place))) {
      if (extension_of(labels) != ".txt" || paired.contains(labels) || labels.filename() == "classes.txt") continue;
      catalog_.frames(split).push_back({.name = labels.stem(),
                                        .faults = {formatted("{} has no image in {}; add it, or remove the labels",
                                                             labels.string(), place.string())}});
    }
  }

  static bool is_there(const fs::path& file) {
    std::error_code unusable;
    return fs::exists(fs::symlink_status(file, unusable));
  }

  FrameSource read_frame(const fs::path& image, const fs::path& labels) {
    json rows = json::array();
    std::vector<std::string> faults;
    unlabelled_ += !is_there(labels);
    for (const std::string& line :
         is_there(labels) ? lines_of(labels, kMaxAnnotationBytes) : std::vector<std::string>()) {
      try {
        rows.push_back(parse_object(line, classes_));
      } catch (const Error& cause) {
        faults.push_back(
            formatted("{}: cannot use object {}: {}; export it again", labels.string(), rows.size() + 1, cause.what()));
        break;
      }
    }
    FrameSource frame = census_.frame(image.stem(), image, labels, {{"yolo_shares", true}}, rows);
    frame.faults = std::move(faults);
    return frame;
  }

  fs::path file_, base_;
  Catalog catalog_;
  Census census_;
  std::size_t classes_ = 0, unlabelled_ = 0;
};

std::vector<fs::path> find_descriptions(const Tree& tree) {
  std::vector<fs::path> files;
  for (const std::string& name : tree.folders.at(tree.root)) {
    const fs::path file = tree.root / name;
    if ((extension_of(file) == ".yaml" || extension_of(file) == ".yml") && begins_with_any(file, {"names"}) &&
        begins_with_any(file, {"train", "val"})) {
      files.push_back(file);
    }
  }
  return files;
}

}  // namespace

fs::path sign_of_yolo(const Tree& tree) {
  const std::vector<fs::path> files = find_descriptions(tree);
  return files.empty() ? fs::path() : files.front();
}

Catalog read_yolo(const Tree& tree, const DatasetOptions& options) {
  const std::vector<fs::path> files = find_descriptions(tree);
  if (files.size() > 1) {
    throw Error(formatted("{} and {} both describe a YOLO data set; give the one to use in place of the folder",
                          files[0].string(), files[1].string()));
  }
  return files.empty() ? Catalog() : read_yolo_file(files.front(), options);
}

Catalog read_yolo_file(const fs::path& file, const DatasetOptions& options) {
  return YoloReader(file).read(options.images_suffice);
}

}  // namespace pmc
