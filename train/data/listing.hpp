#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pmc/train/data/dataset.hpp"

namespace pmc {

/// ASCII letters only: the rest of a name stays as it is.
std::string lower_case(std::string_view text);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& file);

bool is_picture(const std::filesystem::path& file);

/// The folders directly in `folder`, sorted. Hidden ones and archivers' leftovers are left out, here and below.
std::vector<std::filesystem::path> list_folders(const std::filesystem::path& folder);

/// The files directly in `folder`, sorted.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& folder);

/// Those, and the files of all folders below it. Symbolic links are followed, except in a circle. Throws Error if
/// folders are nested too deep.
std::vector<std::filesystem::path> list_files_below(const std::filesystem::path& folder);

/// The split that a name such as "val", "train2017", "train_img" or "instances_val2017.json" speaks of.
struct SplitName {
  bool named = false;
  /// Empty for a split that is never read, such as "test".
  std::optional<Split> split = Split::train;
};
/// From the first part of the path that names one.
SplitName split_in(const std::filesystem::path& relative);

/// Sorts the frames by name, and makes the names unique and safe as file names.
void settle_names(std::vector<FrameSource>& frames);

}  // namespace pmc
