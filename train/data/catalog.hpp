#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pmc/train/data/dataset.hpp"
#include "pmc/train/data/label_mapping.hpp"
#include "pmc/train/data/listing.hpp"

namespace pmc {

/// What a format's reader learns about a data set. Everything after the reader works from this alone.
struct Catalog {
  /// One split's categories, in a format that lists objects.
  struct Categories {
    /// COCO's list, as JSON.
    std::string list;
    /// The id of the one that most people have. Empty if none is called so.
    std::string people;
  };

  std::filesystem::path root;
  std::string layout;
  std::array<std::vector<FrameSource>, kSplits.size()> splits;
  std::vector<std::string> notes;
  bool has_labels = false;
  /// Whether instance maps hold label * 1000 + index, rather than any number or colour for each object.
  bool cityscapes_instances = false;
  bool trust_masks = false;
  /// Whether pmc_augment made it, and if so whether it drew the CityPersons boxes there around the masks.
  bool augmented = false, drawn_boxes = false;
  std::optional<LabelMapping> mapping;
  std::array<Categories, kSplits.size()> categories;

  std::vector<FrameSource>& frames(Split split) { return splits[static_cast<int>(split)]; }
  const std::vector<FrameSource>& frames(Split split) const { return splits[static_cast<int>(split)]; }
  const Categories& categories_of(Split split) const { return categories[static_cast<int>(split)]; }
  std::uint64_t mapping_fingerprint() const { return mapping ? mapping->fingerprint() : 0; }
  bool empty() const { return splits[0].empty() && splits[1].empty(); }
};

/// The data set in a folder, or that a COCO or YOLO file describes. Throws Error unless there is exactly one.
Catalog find_catalog(const std::filesystem::path& path, const DatasetOptions& options);

// Each format has two functions. The first names a file or folder that shows the tree to be in that format, or returns
// an empty path. The second lists the frames.

/// Folders of images, label maps and instance maps: Cityscapes, official or flat, and mask folders.
std::filesystem::path sign_of_folders(const Tree& tree);
Catalog read_folders(const Tree& tree, const DatasetOptions& options);

std::filesystem::path sign_of_coco(const Tree& tree);
Catalog read_coco(const Tree& tree, const DatasetOptions& options);
/// Its frames go to `split`, or else to the split that its path names.
Catalog read_coco_file(const std::filesystem::path& file, const DatasetOptions& options,
                       std::optional<Split> split = {});

std::filesystem::path sign_of_yolo(const Tree& tree);
Catalog read_yolo(const Tree& tree, const DatasetOptions& options);
Catalog read_yolo_file(const std::filesystem::path& file, const DatasetOptions& options);

std::filesystem::path sign_of_labelme(const Tree& tree);
Catalog read_labelme(const Tree& tree, const DatasetOptions& options);

std::filesystem::path sign_of_voc(const Tree& tree);
Catalog read_voc(const Tree& tree, const DatasetOptions& options);

/// Every image, with no annotation.
Catalog read_bare_images(const Tree& tree, const DatasetOptions& options);

}  // namespace pmc
