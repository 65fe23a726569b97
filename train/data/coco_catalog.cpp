// Finds a COCO data set's annotation files and images, and groups the annotations by image. coco.cpp reads a group.

#include <map>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/listing.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// By its text, so that other JSON files are not parsed, and a cut-off annotation file is still reported.
bool looks_like_coco(const fs::path& file) {
  if (extension_of(file) != ".json") return false;
  const MappedFile mapped(file);
  const auto mentions = [text = mapped.text()](std::string_view key) {
    std::string wide;  // In UTF-16 of either byte order, zero bytes stand between the letters.
    for (const char letter : key) wide += {letter, '\0'};
    wide.pop_back();
    return text.find(key) != std::string_view::npos || text.find(wide) != std::string_view::npos;
  };
  return mentions("\"file_name\"") || mentions("\"image_id\"");
}

std::vector<fs::path> find_annotation_files(const fs::path& root) {
  std::vector<fs::path> files = list_files(root);
  for (const fs::path& folder : list_folders(root)) {
    if (!lower_case(folder.filename().string()).starts_with("annotation") && !split_in(folder.filename()).named)
      continue;
    std::ranges::copy(list_files(folder), std::back_inserter(files));
  }
  // COCO's own download has captions and key points beside the instances.
  const auto is_official = [](const fs::path& file) {
    return file.filename().string().starts_with("instances_") && extension_of(file) == ".json";
  };
  const bool official = std::ranges::any_of(files, is_official);
  std::erase_if(files, [&](const fs::path& file) { return !(official ? is_official(file) : looks_like_coco(file)); });
  return files;
}

fs::path file_name_of(const json& image) {
  std::string name = image.at("file_name");
  std::ranges::replace(name, '\\', '/');
  return name;
}

/// Where the images are. A file's "file_name" is below `folder`, or else only its last part is.
struct ImageFolder {
  fs::path folder;
  bool last_part_only = false;

  fs::path locate(const json& image) const {
    return folder / (last_part_only ? file_name_of(image).filename() : file_name_of(image));
  }
};

/// The folder that has the most of a sample of the images, and of equals the one that is named for the split.
std::optional<ImageFolder> find_images(const fs::path& root, const fs::path& file, Split split, const json& images) {
  std::vector<fs::path> folders{file.parent_path(), root};
  for (const fs::path& folder : list_folders(root)) {
    folders.push_back(folder);
    if (!split_in(folder.filename()).named || fs::is_directory(folder / "images")) {
      std::ranges::copy(list_folders(folder), std::back_inserter(folders));
    }
  }
  const auto named = [&](const fs::path& folder) { return split_in(folder.lexically_relative(root)); };
  std::ranges::stable_partition(folders,
                                [&](const fs::path& at) { return named(at).named && named(at).split == split; });
  std::optional<ImageFolder> best;
  int most = 0;
  for (const bool last_part_only : {false, true}) {
    for (const fs::path& folder : folders) {
      const ImageFolder candidate{folder, last_part_only};
      int found = 0;
      std::error_code unusable_name;
      for (std::size_t at = 0; at < images.size(); at += 1 + images.size() / 16) {
        found += fs::is_regular_file(candidate.locate(images[at]), unusable_name);
      }
      if (found > most) std::tie(best, most) = std::pair(candidate, found);
    }
  }
  return best;
}

/// Panoptic files outline the sky and the ground too. Converters drop "isthing", but keep COCO-Stuff's groups.
bool is_scenery(const json& category) {
  constexpr std::array kGroups{"ground", "floor", "plant", "sky", "water", "solid", "building", "wall", "ceiling"};
  if (category.contains("isthing")) return !coco_flag(category, "isthing");
  return std::ranges::count(kGroups, coco_id(category.value("supercategory", json()))) > 0;
}

std::map<std::string, std::uint8_t> labels_by_category(const json& categories) {
  std::map<std::string, std::uint8_t> labels;
  for (const json& category : categories) {
    const std::string name = category.at("name");
    const std::uint8_t known = names_people(name) ? label::kPerson : label_named(name).value_or(label::kDynamic);
    labels[coco_id(category.at("id"))] = known != label::kDynamic && has_instances(known) ? known
                                         : is_scenery(category)                           ? label::kUnlabeled
                                                                                          : label::kDynamic;
  }
  return labels;
}

class AnnotationFile {
 public:
  explicit AnnotationFile(fs::path file) : file_(std::move(file)), rows_(file_, "annotations") {}

  /// Detections, for one, mention images too.
  bool is_data_set() const { return rows_.outline().contains("images"); }

  void add_to(Catalog& catalog, Split split, bool images_suffice) && {
    try {
      const json &categories = rows_.outline().at("categories"), &images = rows_.outline()["images"];
      std::vector<Group> groups = group_by_image(images, labels_by_category(categories));
      if (!images_suffice) require_masks_of_people();
      const auto folder = find_images(catalog.root, file_, split, images);
      catalog.frames(split).reserve(groups.size());
      for (std::size_t at = 0; at < groups.size(); ++at) {
        catalog.frames(split).push_back(source_of(images[at], std::exchange(groups[at], {}), folder));
      }
      catalog.coco_categories[static_cast<int>(split)] = categories.dump();
    } catch (const json::exception& fault) {
      throw Error(formatted(R"({} is not a COCO file ({}); it needs lists of "images", "annotations" and "categories")",
                            file_.string(), json_cause(fault)));
    }
    settle_names(catalog.frames(split));
  }

 private:
  /// One image's annotations, as text with commas between them, and the label of each.
  struct Group {
    std::string rows;
    std::vector<int> labels;
  };

  Error fault(const std::string& cause) const { return Error(formatted("{}: {}", file_.string(), cause)); }

  std::vector<Group> group_by_image(const json& images, const std::map<std::string, std::uint8_t>& labels) {
    std::map<std::string, std::size_t> places;
    for (const json& image : images.get_ref<const json::array_t&>()) {
      if (!places.emplace(coco_id(image.at("id")), places.size()).second) {
        throw fault(formatted("two images have the id {}; give each its own", image["id"].dump()));
      }
    }
    std::vector<Group> groups(places.size());
    std::size_t people = 0, masked_people = 0;
    rows_.for_each([&](const json& row, std::string_view text) {
      const auto place = places.find(coco_id(row.at("image_id")));
      if (place == places.end()) {
        throw fault(formatted(R"(an annotation is for the image {}, which "images" lacks; add it or remove the )"
                              "annotation",
                              row["image_id"].dump()));
      }
      const auto of = labels.find(coco_id(row.at("category_id")));
      if (of == labels.end()) {
        throw fault(formatted(R"(an annotation has the category {}, which "categories" lacks; add it)",
                              row["category_id"].dump()));
      }
      people += of->second == label::kPerson;
      masked_people += of->second == label::kPerson && row.contains("segmentation") && !row["segmentation"].empty();
      Group& group = groups[place->second];
      group.rows.append(group.labels.empty() ? "" : ",").append(text);
      group.labels.push_back(of->second);
    });
    has_people_ = std::ranges::count(labels, label::kPerson, [](const auto& pair) { return pair.second; }) > 0;
    has_boxes_only_ = people > 0 && masked_people == 0;
    return groups;
  }

  void require_masks_of_people() const {
    if (!has_people_) throw fault(R"(no category is called "person" or "pedestrian"; rename the one that holds them)");
    if (has_boxes_only_) {
      throw fault(R"(its people have boxes but no "segmentation", and training needs masks; pmc_augment can still use )"
                  "these frames, with --shapes-from another data set");
    }
  }

  FrameSource source_of(const json& described, const Group& group, const std::optional<ImageFolder>& folder) const {
    FrameSource source{.name = file_name_of(described).stem(),
                       .coco_file = file_,
                       .coco = formatted(R"({{"image":{},"labels":{},"annotations":[{}]}})", described.dump(),
                                         json(group.labels).dump(), group.rows)};
    if (!folder) return source;
    std::error_code unusable_name;
    if (const fs::path image = folder->locate(described); fs::exists(image, unusable_name)) {
      source.image = image;
    } else {
      source.faults.push_back(
          formatted("{} is missing, and {} lists it; add it, or remove it there", image.string(), file_.string()));
    }
    return source;
  }

  fs::path file_;
  JsonList rows_;
  bool has_people_ = false, has_boxes_only_ = false;
};

}  // namespace

Catalog find_coco(const fs::path& path, const DatasetOptions& options) {
  const bool chosen = !fs::is_directory(path);
  Catalog catalog{.root = path, .layout = "COCO"};
  if (chosen) {
    catalog.root = fs::absolute(path).lexically_normal().parent_path();
    if (lower_case(catalog.root.filename().string()).starts_with("annotation"))
      catalog.root = catalog.root.parent_path();
  }
  std::array<fs::path, kSplits.size()> taken;
  for (const fs::path& file :
       chosen ? std::vector{fs::absolute(path).lexically_normal()} : find_annotation_files(path)) {
    const std::optional<Split> split = split_in(file.lexically_relative(catalog.root)).split;
    if (!split) {
      catalog.notes.push_back(formatted("{} is of another split than train and val, and is left out", file.string()));
      continue;
    }
    AnnotationFile annotations(file);
    if (!annotations.is_data_set()) continue;
    if (const fs::path other = std::exchange(taken[static_cast<int>(*split)], file); !other.empty()) {
      throw Error(formatted("{} and {} both annotate the {} split; give the one to use in place of the folder",
                            other.string(), file.string(), split_name(*split)));
    }
    std::move(annotations).add_to(catalog, *split, options.images_suffice);
  }
  return catalog;
}

}  // namespace pmc
