#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "pmc/train/data/dataset.hpp"

// Which split a file belongs to. What is held out must never be trained on.
namespace pmc {

/// The split that a name such as "val", "train2017", "TestImages" or "instances_val2017.json" speaks of.
struct SplitName {
  bool named = false;
  /// Empty for a split that is never read, such as "test".
  std::optional<Split> split = Split::train;
};

/// From the first part of the path that names one. Below "train", a folder that is called nothing but "val" or "test"
/// still holds its files out.
SplitName split_in(const std::filesystem::path& relative);

/// Pascal VOC keeps all frames in one folder, and lists each split's in ImageSets/TASK/SPLIT.txt.
class SplitLists {
 public:
  SplitLists(std::filesystem::path root, const std::string& task);

  /// The split that the lists hold the file out for, or else the one that its path names.
  std::optional<Split> split_of(const std::filesystem::path& file) const;

 private:
  std::filesystem::path root_;
  /// By the file's stem.
  std::map<std::string, std::optional<Split>> held_out_;
};

/// Takes out of the training split every image that the validation split has too, as the same file or as a copy.
void keep_splits_apart(Catalog& catalog);

}  // namespace pmc
