// The layouts that keep each kind of file in a folder of its own. A folder's name gives its role, the path gives the
// split, and files belong to one frame when their names agree without their suffixes.

#include <algorithm>
#include <map>
#include <utility>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/splits.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

/// gtFine holds `maps` of both kinds, told apart by suffix.
enum class Role { image, labels, instances, maps };
enum class Family { cityscapes, flat, plain };

struct RoleFolder {
  fs::path path;
  Role role;
  Family family;
};

bool among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

std::optional<RoleFolder> recognise(const fs::path& folder) {
  const std::string name = lower_case(folder.filename().string());
  if (name == "leftimg8bit") return RoleFolder{folder, Role::image, Family::cityscapes};
  if (name == "gtfine") return RoleFolder{folder, Role::maps, Family::cityscapes};
  if (split_in(folder.filename()).named) {
    if (name.ends_with("_img")) return RoleFolder{folder, Role::image, Family::flat};
    if (name.ends_with("_label")) return RoleFolder{folder, Role::labels, Family::flat};
    if (name.ends_with("_inst")) return RoleFolder{folder, Role::instances, Family::flat};
  }
  if (names_images(name)) return RoleFolder{folder, Role::image, Family::plain};
  if (among(name, {"masks", "mask", "pedmasks", "instances", "instance", "instance_masks", "segmentationobject"})) {
    return RoleFolder{folder, Role::instances, Family::plain};
  }
  if (among(name, {"labels", "label", "semantic", "segmentationclass"})) {
    return RoleFolder{folder, Role::labels, Family::plain};
  }
  return std::nullopt;
}

/// The role folders of one family, in the root, in its splits, or in the folders that unzipping Cityscapes makes.
std::vector<RoleFolder> find_role_folders(const fs::path& root) {
  std::vector<RoleFolder> found;
  for (const fs::path& folder : list_folders(root)) {
    const std::string name = lower_case(folder.filename().string());
    if (const auto known = recognise(folder)) {
      found.push_back(*known);
    } else if (split_in(folder.filename()).named || name.ends_with("_trainvaltest")) {
      for (const fs::path& below : list_folders(folder)) {
        if (const auto inner = recognise(below)) found.push_back(*inner);
      }
    }
  }
  if (found.empty()) return found;
  const Family family = std::ranges::min(found, {}, &RoleFolder::family).family;
  std::erase_if(found, [&](const RoleFolder& folder) { return folder.family != family; });
  return found;
}

bool remove_suffix(std::string& stem, std::string_view suffix) {
  if (!lower_case(stem).ends_with(suffix)) return false;
  stem.resize(stem.size() - suffix.size());
  return true;
}

/// A frame's files. Cityscapes' tools write train ids and colours beside the label ids, so labels have a rank.
struct Files {
  FrameSource source;
  int label_rank = 0;
  /// The sequence or city of one of its files, and that file.
  fs::path place, placed;
};

class Pairing {
 public:
  Pairing(const fs::path& root, const std::optional<LabelMapping>& mapping)
      : root_(root), lists_(root, "Segmentation"), mapping_(mapping) {}

  void add(const RoleFolder& folder) {
    for (const fs::path& file : list_files_below(folder.path)) {
      if (!is_picture(file)) continue;
      if (const std::optional<Split> split = lists_.split_of(file))
        add(folder, file, frames_[static_cast<int>(*split)]);
    }
  }

  std::vector<FrameSource> take(Split split) {
    std::vector<FrameSource> sources;
    for (auto& [name, files] : frames_[static_cast<int>(split)]) {
      files.source.name = name;
      sources.push_back(std::move(files.source));
    }
    return sources;
  }

 private:
  void add(const RoleFolder& folder, const fs::path& file, std::map<std::string, Files>& frames) const {
    std::string name = file.stem();
    Role role = folder.role;
    int rank = 1;
    if (role == Role::image && remove_suffix(name, "_leftimg8bit")) {
      // Cityscapes' names are unique, so it does not matter which files have city folders.
    } else if (role != Role::image && remove_suffix(name, "_gtfine_instanceids")) {
      role = Role::instances;
    } else if (role != Role::image && remove_suffix(name, "_gtfine_labelids")) {
      role = Role::labels;
      rank = 2;
    } else if (role != Role::image && remove_suffix(name, "_gtfine_labeltrainids")) {
      if (role == Role::maps && (!mapping_ || mapping_->by_colour())) return;
      role = Role::labels;
    } else if (role != Role::image && remove_suffix(name, "_gtfine_color")) {
      if (role == Role::maps && (!mapping_ || !mapping_->by_colour())) return;
      role = Role::labels;
    } else if (role == Role::maps) {
      return;
    } else {
      name = plain_name(folder, file, frames);
    }

    Files& files = frames[name];
    FrameSource& source = files.source;
    fs::path& slot = role == Role::image ? source.image : role == Role::labels ? source.labels : source.instances;
    if (role == Role::labels) {
      // A mapping is for the other kind of label file, where there are both.
      if (mapping_ && !mapping_->is_identity()) rank = 3 - rank;
      if (rank < files.label_rank) return;
      if (std::exchange(files.label_rank, rank) < rank) slot.clear();
    }
    if (!slot.empty()) {
      source.faults.push_back(
          formatted("{} and {} are the same file of one frame; remove or rename one", slot.string(), file.string()));
    }
    slot = file;
    const fs::path place = place_of(folder, file);
    if (place.empty()) return;
    if (!files.place.empty() && files.place != place && source.faults.empty()) {
      source.faults.push_back(
          formatted("{} and {} have one frame's name, but lie in different sequences; give each its own files",
                    files.placed.string(), file.string()));
    }
    files.place = place;
    files.placed = file;
  }

  /// The folders above the file that say neither its role nor its split.
  fs::path place_of(const RoleFolder& folder, const fs::path& file) const {
    fs::path place;
    for (const fs::path& part : file.parent_path().lexically_relative(root_)) {
      const std::string name = lower_case(part.native());
      if (part != folder.path.filename() && !among(name, {"train", "val", "."}) && !name.ends_with("_trainvaltest"))
        place /= name;
    }
    return place;
  }

  /// The path below the split. A map may add a suffix to its image's name.
  static std::string plain_name(const RoleFolder& folder, const fs::path& file,
                                const std::map<std::string, Files>& frames) {
    fs::path below;
    for (const fs::path& part : file.lexically_relative(folder.path).parent_path()) {
      if (!among(lower_case(part.string()), {"train", "val"})) below /= part;
    }
    std::string name = below / file.stem();
    if (folder.role == Role::image || frames.contains(name)) return name;
    for (const std::string_view suffix :
         {"_mask", "-mask", "_instances", "_instance", "_inst", "_labels", "_label", "_seg", ".jpg", ".jpeg", ".png"}) {
      if (remove_suffix(name, suffix)) break;
    }
    return name;
  }

  const fs::path& root_;
  SplitLists lists_;
  const std::optional<LabelMapping>& mapping_;
  std::array<std::map<std::string, Files>, kSplits.size()> frames_;
};

std::size_t count_with(const std::vector<FrameSource>& frames, fs::path FrameSource::* file) {
  return std::ranges::count_if(frames, [&](const FrameSource& frame) { return !(frame.*file).empty(); });
}

/// A kind of file that one frame of a split has, every frame needs.
void note_missing_files(std::vector<FrameSource>& frames, bool images_suffice) {
  struct Kind {
    fs::path FrameSource::* file;
    std::string_view name;
  };
  for (const Kind kind : {Kind{&FrameSource::image, "image"}, Kind{&FrameSource::labels, "label map"},
                          Kind{&FrameSource::instances, "instance map"}}) {
    if (images_suffice && kind.file != &FrameSource::image) continue;
    const auto example = std::ranges::find_if(frames, [&](const auto& frame) { return !(frame.*kind.file).empty(); });
    if (example == frames.end()) continue;
    // The missing file would be named as the example is.
    const std::string example_name = ((*example).*kind.file).filename();
    const std::size_t stem_size = fs::path(example->name).filename().string().size();
    for (FrameSource& frame : frames) {
      if (!(frame.*kind.file).empty()) continue;
      const fs::path& present = !frame.image.empty()    ? frame.image
                                : !frame.labels.empty() ? frame.labels
                                                        : frame.instances;
      frame.faults.push_back(formatted("{} has no {}: {}{} is missing; add it, or remove the frame's other files",
                                       present.string(), kind.name, fs::path(frame.name).filename().string(),
                                       example_name.substr(stem_size)));
    }
  }
}

void finish(Catalog& catalog, Pairing& pairing, bool images_suffice) {
  for (const Split split : kSplits) {
    std::vector<FrameSource> frames = pairing.take(split);
    if (frames.empty()) continue;
    if (count_with(frames, &FrameSource::instances) == 0 && !images_suffice) {
      catalog.notes.push_back(
          formatted("{}: {} frames have no instance maps, and are left out", split_name(split), frames.size()));
      continue;
    }
    note_missing_files(frames, images_suffice);
    settle_names(frames);
    catalog.frames(split) = std::move(frames);
  }
}

}  // namespace

fs::path sign_of_folders(const Tree& tree) {
  for (const RoleFolder& folder : find_role_folders(tree.root)) {
    if (folder.role == Role::image) continue;
    const std::string prefix = folder.path / "";
    for (const auto& [below, names] : tree.folders) {
      if ((below / "").native().starts_with(prefix) && std::ranges::any_of(names, is_picture)) return folder.path;
    }
  }
  return {};
}

Catalog read_folders(const Tree& tree, const DatasetOptions& options) {
  const fs::path& root = tree.root;
  Catalog catalog{.root = root};
  std::vector<RoleFolder> folders = find_role_folders(root);
  if (folders.empty()) return catalog;
  const Family family = folders.front().family;
  if (const fs::path beside = root / kLabelMappingFile; !options.label_mapping.empty() || fs::exists(beside)) {
    catalog.mapping = LabelMapping::load(options.label_mapping.empty() ? beside.string() : options.label_mapping);
  }

  std::ranges::stable_sort(folders, {}, &RoleFolder::role);  // Images first: the maps' names are matched to theirs.
  Pairing pairing(root, catalog.mapping);
  for (const RoleFolder& folder : folders) pairing.add(folder);
  finish(catalog, pairing, options.images_suffice);

  std::size_t labelled = 0, masked = 0;
  for (const std::vector<FrameSource>& frames : catalog.splits) {
    labelled += count_with(frames, &FrameSource::labels);
    masked += count_with(frames, &FrameSource::instances);
  }
  if (catalog.empty() && !catalog.notes.empty() && !options.images_suffice) {
    throw Error(
        formatted("{} has no instance maps{}, and training needs a mask for each person; pmc_augment can still use "
                  "these frames, with --shapes-from another data set",
                  root.string(), family == Family::cityscapes ? " (STEM_gtFine_instanceIds.png)" : ""));
  }
  if (labelled + masked == 0 && family == Family::plain) return {.root = root, .notes = catalog.notes};
  if (family == Family::plain && labelled > 0 && !catalog.mapping) {
    throw Error(
        formatted("{} has label maps, and nothing says what their values mean; pass --labels with a mapping "
                  "file or one of {}",
                  root.string(), kBuiltInMappings));
  }
  catalog.cityscapes_instances = family != Family::plain;
  catalog.has_labels = labelled > 0 || (masked > 0 && catalog.cityscapes_instances);
  catalog.layout = family == Family::cityscapes ? "Cityscapes"
                   : family == Family::flat     ? "flat Cityscapes (pix2pixHD)"
                   : masked == 0                ? "images with label maps"
                   : labelled > 0               ? "images with instance masks and label maps"
                                                : "images with instance masks";
  return catalog;
}

Catalog read_bare_images(const Tree& tree, const DatasetOptions& options) {
  const fs::path& root = tree.root;
  Catalog catalog{.root = root, .layout = "images without annotations"};
  Pairing pairing(root, catalog.mapping);
  pairing.add({root, Role::image, Family::plain});
  finish(catalog, pairing, options.images_suffice);
  return catalog;
}

}  // namespace pmc
