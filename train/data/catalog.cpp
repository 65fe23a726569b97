// Chooses a data set's format. A folder has the one reading that its files show, or the user is asked which to take.
#include "pmc/train/data/catalog.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/augmented.hpp"
#include "pmc/train/data/splits.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

struct Format {
  std::string_view name;
  fs::path (*sign)(const Tree&);
  Catalog (*read)(const Tree&, const DatasetOptions&);
};

constexpr std::array<Format, kFormats.size()> kReaders{{{"folders", sign_of_folders, read_folders},
                                                        {"coco", sign_of_coco, read_coco},
                                                        {"yolo", sign_of_yolo, read_yolo},
                                                        {"labelme", sign_of_labelme, read_labelme},
                                                        {"voc", sign_of_voc, read_voc},
                                                        {"images", nullptr, read_bare_images}}};

/// Throws Error at annotations that we know and do not read.
void refuse_unread_formats(const Tree& tree) {
  for (const auto& [folder, names] : tree.folders) {
    for (const std::string& name : names) {
      const std::string extension = extension_of(name);
      std::string_view what;
      if (extension == ".xml" && begins_with_any(folder / name, {"<annotations>"})) {
        what = R"(CVAT's own XML; export the task as "COCO 1.0")";
      } else if (extension == ".txt" && folder.filename() == "label_2") {
        what = "a KITTI label file; convert the labels to COCO";
      } else if (name == "obj.names" || name == "classes.txt" ||
                 (extension == ".txt" && folder.filename() == "labels")) {
        what = R"(of a YOLO data set without a data.yaml; add one with "train", "val" and "names")";
      } else if (extension == ".odgt" || extension == ".vbb" || extension == ".tfrecord" || extension == ".parquet" ||
                 name == "_annotations.csv" || name == "_annotations.createml.json") {
        what = "in a format that pmc does not read; export or convert the annotations to COCO";
      }
      if (!what.empty()) throw Error(formatted("{} is {}", (folder / name).string(), what));
    }
  }
}

Catalog read_only_format(const Tree& tree, const DatasetOptions& options) {
  if (!options.format.empty()) {
    const auto* const format = std::ranges::find(kReaders, options.format, &Format::name);
    if (format != kReaders.end()) return format->read(tree, options);
    throw Error(formatted("there is no format {}; use one of {}", options.format, joined(kFormats, ", ")));
  }
  const Format* found = nullptr;
  std::vector<std::string> candidates;
  for (const Format& format : kReaders) {
    const fs::path sign = format.sign != nullptr ? format.sign(tree) : fs::path();
    if (sign.empty()) continue;
    found = &format;
    candidates.push_back(formatted("--format {} for {}", format.name, sign.string()));
  }
  if (candidates.size() > 1) {
    throw Error(formatted("{} has annotations in {} formats; pass {}", tree.root.string(), candidates.size(),
                          joined(candidates, ", or ")));
  }
  if (found != nullptr) return found->read(tree, options);
  refuse_unread_formats(tree);
  // A COCO file that is cut off shows no sign, and must be reported. So must one of the test split alone.
  if (Catalog coco = read_coco(tree, options); !coco.empty() || !coco.notes.empty() || !options.images_suffice)
    return coco;
  Catalog folders = read_folders(tree, options);
  return folders.empty() ? read_bare_images(tree, options) : folders;
}

/// It has its annotations in every form. To augment it again, the form that lost nothing is read.
Catalog read_augmented(const Tree& tree, const nlohmann::json& recipe, const DatasetOptions& options) {
  const std::string data = recipe["data"];
  const bool citypersons = data.contains("CityPersons");
  const bool from_coco = options.images_suffice && !citypersons && recipe.value("from_maps", nlohmann::json()) != true;
  Catalog catalog = from_coco ? read_coco_file(tree.root / "annotations/new.json", options,
                                               data.contains(" val frames") ? Split::val : Split::train)
                              : read_folders(tree, options);
  catalog.augmented = true;
  catalog.drawn_boxes = !citypersons;
  return catalog;
}

/// Whether a user would expect the file to be read. Cityscapes has several files for each that is.
bool is_data(const std::string& name, bool in_root) {
  const std::string lowered = lower_case(name), extension = extension_of(name);
  if (lowered.contains("_gtfine_") || lowered.contains("citypersons") || name == kLabelMappingFile) return false;
  return is_picture(name) || extension == ".json" || extension == ".xml" || (extension == ".txt" && !in_root);
}

void note_unread_files(Catalog& catalog, const Tree& tree) {
  constexpr std::size_t kMostNamed = 6;
  std::unordered_map<std::string, std::unordered_set<std::string_view>> spelt;
  for (const std::vector<FrameSource>& frames : catalog.splits) {
    for (const FrameSource& frame : frames) {
      for (const fs::path* file : {&frame.image, &frame.labels, &frame.instances, &frame.coco_file}) {
        const std::string_view text = file->native();
        const std::size_t name = text.rfind('/') + 1;
        if (!text.empty()) spelt[std::string(text.substr(0, name))].insert(text.substr(name));
      }
    }
  }
  std::error_code unusable;
  std::map<fs::path, std::unordered_set<std::string_view>> used;
  for (auto& [folder, names] : spelt) used[fs::weakly_canonical(folder + ".", unusable) / ""].merge(names);

  std::vector<std::string> places;
  std::size_t total = 0;
  for (const auto& [folder, names] : tree.folders) {
    const fs::path relative = folder.lexically_relative(tree.root);
    if (*relative.begin() == "ImageSets") continue;
    const auto& read = used[fs::weakly_canonical(folder, unusable) / ""];
    // Of a split that has only such files, the folder is named all the same.
    const bool left_out = !split_in(relative).split;
    std::vector<std::string_view> unread;
    for (const std::string& name : names) {
      if (!read.contains(name) && (is_data(name, relative == ".") || (left_out && is_picture(name))))
        unread.emplace_back(name);
    }
    total += unread.size();
    if (unread.size() == 1) places.push_back((relative / unread.front()).lexically_normal());
    if (unread.size() > 1) places.push_back(formatted("{} in {}/", unread.size(), relative.string()));
  }
  if (places.empty()) return;
  const bool more = places.size() > kMostNamed;
  places.resize(std::min(places.size(), kMostNamed));
  catalog.notes.push_back(
      formatted("{} image or annotation files are in no training or validation frame, and are left out: {}{}", total,
                joined(places, ", "), more ? " and others" : ""));
}

}  // namespace

Catalog find_catalog(const fs::path& path, const DatasetOptions& options) {
  const std::string extension = fs::is_regular_file(path) ? extension_of(path) : "";
  Catalog catalog;
  if (extension == ".json") {
    catalog = read_coco_file(path, options);
  } else if (extension == ".yaml" || extension == ".yml") {
    catalog = read_yolo_file(path, options);
  } else if (!fs::is_directory(path)) {
    throw Error(formatted("{} {}; give the folder of a data set", path.string(),
                          fs::exists(path) ? "is not a folder" : "does not exist"));
  } else if (const auto recipe = read_recipe(path); recipe && options.format.empty()) {
    catalog = read_augmented(Tree(path), *recipe, options);
  } else {
    const Tree tree(path);
    catalog = read_only_format(tree, options);
    if (!catalog.empty()) note_unread_files(catalog, tree);
  }
  if (catalog.empty()) {
    std::string found;
    for (const std::string& note : catalog.notes) found += formatted(" ({})", note);
    throw Error(
        formatted("{} holds no data set{}; give the folder that has leftImg8bit and gtFine, or train_img and "
                  "train_inst, or images and masks, or annotations in the COCO, YOLO, labelme or VOC format",
                  path.string(), found));
  }
  catalog.trust_masks = options.trust_masks;
  keep_splits_apart(catalog);
  return catalog;
}

}  // namespace pmc
