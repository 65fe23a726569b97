// Finds a COCO data set's annotation files and images, and groups the annotations by image. coco.cpp reads a group.

#include <map>
#include <ranges>
#include <set>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/census.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/splits.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

bool mentions(const fs::path& file, std::string_view key) {
  const MappedFile mapped(file);
  std::string wide;  // In UTF-16 of either byte order, zero bytes stand between the letters.
  for (const char letter : key) wide += {letter, '\0'};
  wide.pop_back();
  return mapped.text().contains(key) || mapped.text().contains(wide);
}

/// By its text, so that other JSON files are not parsed, and a cut-off annotation file is still reported.
bool looks_like_coco(const fs::path& file) {
  return extension_of(file) == ".json" && (mentions(file, "\"file_name\"") || mentions(file, "\"image_id\""));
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

/// The folders that images are looked for in: the root, its folders, and theirs.
std::vector<fs::path> folders_near(const fs::path& root) {
  std::vector<fs::path> folders{root};
  for (const fs::path& folder : list_folders(root)) {
    folders.push_back(folder);
    if (!split_in(folder.filename()).named || fs::is_directory(folder / "images"))
      folders.append_range(list_folders(folder));
  }
  return folders;
}

/// The one folder that has the images. Another split's is taken only if this split has no folder with any of them.
std::optional<ImageFolder> find_images(const fs::path& root, const fs::path& file, Split split, const json& images,
                                       const fs::path& chosen) {
  if (!chosen.empty() && !fs::is_directory(chosen))
    throw Error(formatted("--images {} is not a folder", chosen.string()));
  const fs::path& top = chosen.empty() ? root : chosen;
  std::vector<fs::path> folders = folders_near(top);
  if (chosen.empty()) folders.insert(folders.begin(), file.parent_path());

  struct Candidate {
    ImageFolder images;
    bool own_split;
    int found;
  };
  for (const bool last_part_only : {false, true}) {
    std::vector<Candidate> candidates;
    std::set<fs::path> seen;
    for (const fs::path& folder : folders) {
      const SplitName name = split_in(folder.lexically_relative(top));
      Candidate candidate{{folder, last_part_only}, name.named && name.split == split, 0};
      std::error_code unusable;
      fs::path first;
      for (std::size_t at = 0; at < images.size(); at += 1 + images.size() / 16) {
        const fs::path image = candidate.images.locate(images[at]);
        if (fs::is_regular_file(image, unusable) && candidate.found++ == 0) first = fs::canonical(image, unusable);
      }
      // An absolute "file_name", or a link, leads to the same files from several folders.
      if (candidate.found > 0 && seen.insert(first).second) candidates.push_back(candidate);
    }
    if (candidates.empty()) continue;
    if (std::ranges::any_of(candidates, &Candidate::own_split)) {
      std::erase_if(candidates, [](const Candidate& each) { return !each.own_split; });
    } else if (!chosen.empty() && candidates.front().images.folder == chosen) {
      candidates.resize(1);
    }
    // A few samples elsewhere are not the data set.
    const int most = std::ranges::max(candidates, {}, &Candidate::found).found;
    std::erase_if(candidates, [&](const Candidate& each) { return 2 * each.found < most; });
    if (candidates.size() == 1) return candidates.front().images;
    throw Error(formatted("{} and {} both have files of the names in {}; pass --images with the folder of its images",
                          candidates[0].images.folder.string(), candidates[1].images.folder.string(), file.string()));
  }
  return std::nullopt;
}

/// One split's images in another's folder are usual, if the splits were drawn from it. If both claim the same file
/// there, then one's images are missing, and the other's only have the same names.
void refuse_borrowed_images(const Catalog& catalog) {
  if (catalog.frames(Split::val).empty()) return;
  std::set<std::string_view> of_val;
  for (const FrameSource& frame : catalog.frames(Split::val)) of_val.insert(frame.image.native());
  for (const FrameSource& frame : catalog.frames(Split::train)) {
    if (frame.image.empty() || !of_val.contains(frame.image.native())) continue;
    if (!split_in(frame.image.parent_path().lexically_relative(catalog.root)).named) continue;
    throw Error(
        formatted("both splits' annotations lead to {}, which is in one split's folder; add the other's images, or "
                  "pass --images with this folder if it is meant for both",
                  frame.image.string()));
  }
}

class AnnotationFile {
 public:
  explicit AnnotationFile(fs::path file) : file_(std::move(file)), rows_(file_, "annotations") {}

  /// Detections, for one, mention images too.
  bool is_data_set() const { return rows_.outline().contains("images"); }

  void add_to(Catalog& catalog, Split split, const DatasetOptions& options) && try {
    const json& images = rows_.outline()["images"];
    Census census(rows_.outline().at("categories"));
    std::vector<Group> groups = group_by_image(images, census);
    const auto folder = find_images(catalog.root, file_, split, images, options.images);
    std::vector<FrameSource>& frames = catalog.frames(split);
    frames.reserve(groups.size());
    std::map<std::string, fs::path> names;
    for (std::size_t at = 0; at < groups.size(); ++at) {
      FrameSource& frame = frames.emplace_back(source_of(images[at], std::exchange(groups[at], {}), folder));
      if (frame.image.empty() || !folder || !folder->last_part_only) continue;
      const fs::path name = file_name_of(images[at]), &other = names.try_emplace(frame.image, name).first->second;
      if (other != name) {
        throw fault(formatted("{} and {} are both missing, and {} cannot be both; put the images where the file says",
                              other.string(), name.string(), frame.image.string()));
      }
    }
    census.finish(catalog, split, file_, options.images_suffice);
  } catch (const json::exception& fault) {
    throw Error(formatted(R"({} is not a COCO file ({}); it needs lists of "images", "annotations" and "categories")",
                          file_.string(), json_cause(fault)));
  }

 private:
  /// One image's annotations, as text with commas between them, and the label of each.
  struct Group {
    std::string rows;
    std::vector<int> labels;
  };

  Error fault(const std::string& cause) const { return Error(formatted("{}: {}", file_.string(), cause)); }

  std::vector<Group> group_by_image(const json& images, Census& census) const {
    std::map<std::string, std::size_t> places;
    for (const json& image : images.get_ref<const json::array_t&>()) {
      if (!places.emplace(coco_id(image.at("id")), places.size()).second) {
        throw fault(formatted("two images have the id {}; give each its own", image["id"].dump()));
      }
    }
    std::vector<Group> groups(places.size());
    rows_.for_each([&](const json& row, std::string_view text) {
      const auto place = places.find(coco_id(row.at("image_id")));
      if (place == places.end()) {
        throw fault(formatted(R"(an annotation is for the image {}, which "images" lacks; add it or remove the )"
                              "annotation",
                              row["image_id"].dump()));
      }
      const std::optional<std::uint8_t> of = census.count(row);
      if (!of) {
        throw fault(formatted(R"(an annotation has the category {}, which "categories" lacks; add it)",
                              row["category_id"].dump()));
      }
      Group& group = groups[place->second];
      group.rows.append(group.labels.empty() ? "" : ",").append(text);
      group.labels.push_back(*of);
    });
    return groups;
  }

  FrameSource source_of(const json& described, const Group& group, const std::optional<ImageFolder>& folder) const {
    FrameSource source{.name = file_name_of(described).stem(),
                       .coco_file = file_,
                       .coco = frame_content(described, group.labels, group.rows)};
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
};

Catalog read_files(const fs::path& root, std::span<const fs::path> files, const DatasetOptions& options,
                   std::optional<Split> forced = {}) {
  Catalog catalog{.root = root, .layout = "COCO"};
  std::array<fs::path, kSplits.size()> taken;
  std::vector<std::string> left_out;
  for (const fs::path& file : files) {
    const std::optional<Split> split = forced ? forced : split_in(file.lexically_relative(root)).split;
    if (!split) {
      left_out.push_back(formatted("{} is of another split than train and val", file.string()));
      continue;
    }
    AnnotationFile annotations(file);
    if (!annotations.is_data_set()) continue;
    if (const fs::path other = std::exchange(taken[static_cast<int>(*split)], file); !other.empty()) {
      throw Error(formatted("{} and {} both annotate the {} split; give the one to use in place of the folder",
                            other.string(), file.string(), split_name(*split)));
    }
    std::move(annotations).add_to(catalog, *split, options);
  }
  if (catalog.empty()) catalog.notes = left_out;
  if (options.images.empty()) refuse_borrowed_images(catalog);
  return catalog;
}

}  // namespace

fs::path sign_of_coco(const Tree& tree) {
  for (const fs::path& file : find_annotation_files(tree.root)) {
    // Detections have no "images", and CityPersons' val_gt.json has no "file_name".
    if (split_in(file.lexically_relative(tree.root)).split && mentions(file, "\"images\"") &&
        mentions(file, "\"file_name\""))
      return file;
  }
  return {};
}

Catalog read_coco(const Tree& tree, const DatasetOptions& options) {
  return read_files(tree.root, find_annotation_files(tree.root), options);
}

Catalog read_coco_file(const fs::path& file, const DatasetOptions& options, std::optional<Split> split) {
  const fs::path whole = fs::absolute(file).lexically_normal(), folder = whole.parent_path();
  const bool is_apart = lower_case(folder.filename().string()).starts_with("annotation");
  return read_files(is_apart ? folder.parent_path() : folder, std::array{whole}, options, split);
}

}  // namespace pmc
