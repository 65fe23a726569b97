#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pmc/train/data/frame.hpp"

namespace pmc {

/// A data set with no splits is all `train`.
enum class Split { train, val };
inline constexpr std::array kSplits{Split::train, Split::val};
constexpr std::string_view split_name(Split split) { return split == Split::train ? "train" : "val"; }

inline constexpr std::array<std::string_view, 6> kFormats{"folders", "coco", "yolo", "labelme", "voc", "images"};

struct DatasetOptions {
  /// A mapping file, or the name of a built-in mapping, for label maps that do not hold Cityscapes' label ids.
  std::string label_mapping;
  /// Accepts frames that have no instance map, which can be augmented but not trained on.
  bool images_suffice = false;
  /// One of kFormats, for a folder whose files allow more than one reading.
  std::string format;
  /// For COCO: the folder of the images, or of their splits' folders, where more than one has files of their names.
  std::filesystem::path images;
  /// Takes every value of a mask for one person, whatever its shape.
  bool trust_masks = false;
};

/// Where one frame's data is. A path is empty if there is no such file.
struct FrameSource {
  /// Unique in its split, and safe as a file name.
  std::string name;
  std::filesystem::path image, labels, instances;
  /// For COCO, YOLO, labelme and VOC: the annotation file, and from it {"image", "annotations" (as COCO's rows),
  /// "labels" (one an annotation)} as JSON.
  std::filesystem::path coco_file;
  std::string coco;
  /// What listing the files already showed to be wrong, such as one that is missing.
  std::vector<std::string> faults;
};

struct Catalog;

/// A data set in any of the layouts of docs/data.md. Cheap to copy, and safe to read from many threads.
class Dataset {
 public:
  /// Finds the layout and lists the files, decoding none. Throws Error if `path` holds no data set, or
  /// can be read in more than one way.
  static Dataset open(const std::filesystem::path& path, const DatasetOptions& options = {});

  const std::filesystem::path& root() const;
  /// The layout that was found, and how many frames it has.
  std::string description() const;
  /// What was found and left out, and why.
  std::span<const std::string> notes() const;
  bool has(Split split) const { return !frames(split).empty(); }
  /// False for a split of which only the annotations were downloaded.
  bool has_images(Split split) const {
    return std::ranges::any_of(frames(split), [](const FrameSource& frame) { return !frame.image.empty(); });
  }
  /// Without label maps, a frame's labels mark only its annotated objects.
  bool has_labels() const;
  /// Whether the annotations are lists of objects, as in COCO, YOLO, labelme and VOC, and not maps.
  bool is_coco() const;

  /// In the order of their names.
  std::span<const FrameSource> frames(Split split) const;
  /// Throws the first fault that is known without decoding, such as a missing file, or that the split has no images.
  void require_files(Split split) const;
  /// Changes when a file of the split is added, removed or written to, or when the files would be read differently.
  std::uint64_t stamp(Split split) const;

  /// With `maps`, the image is left empty, unless the frame has nothing else to give its size.
  enum class Parts { maps, all };
  /// Throws Error, naming the file, at the first fault.
  Frame read(const FrameSource& source, Parts parts = Parts::all) const;
  /// Reads what it can, and adds a message to `faults` for each file that it cannot.
  Frame inspect(const FrameSource& source, Parts parts, std::vector<std::string>& faults) const;

  const Catalog& catalog() const { return *catalog_; }

 private:
  explicit Dataset(std::shared_ptr<const Catalog> catalog) : catalog_(std::move(catalog)) {}

  std::shared_ptr<const Catalog> catalog_;
};

}  // namespace pmc
