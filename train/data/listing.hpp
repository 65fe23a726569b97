#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "pmc/engine/file.hpp"
#include "pmc/train/data/dataset.hpp"

namespace pmc {

/// ASCII letters only: the rest of a name stays as it is.
std::string lower_case(std::string_view text);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& file);

/// Whether a folder of this name, in lower case, holds a data set's images.
bool names_images(std::string_view name);

/// By its extension. Formats that are not read count too, so that reading such a file says so.
bool is_picture(const std::filesystem::path& file);

/// The folders directly in `folder`, sorted. Hidden ones and archivers' leftovers are left out, here and below.
std::vector<std::filesystem::path> list_folders(const std::filesystem::path& folder);

/// The files directly in `folder`, sorted.
std::vector<std::filesystem::path> list_files(const std::filesystem::path& folder);

/// Those, and the files of all folders below it. Symbolic links are followed, except in a circle. Throws Error if
/// folders are nested too deep.
std::vector<std::filesystem::path> list_files_below(const std::filesystem::path& folder);

/// A data set's folder and all below it, listed once. What cannot be listed or lies too deep is left out.
struct Tree {
  explicit Tree(std::filesystem::path folder);

  /// `extension` is in lower case.
  std::vector<std::filesystem::path> files_with(std::string_view extension) const;
  /// Tries the first few files of each folder that have this extension. Empty if none is `wanted`.
  std::filesystem::path find_sample(std::string_view extension, bool (*wanted)(const std::filesystem::path&)) const;

  std::filesystem::path root;
  /// The names of each folder's files, sorted.
  std::map<std::filesystem::path, std::vector<std::string>> folders;
};

/// For a file of one frame's annotations.
inline constexpr std::size_t kMaxAnnotationBytes = std::size_t{16} << 20;

/// Throws Error if the file has more than `limit` bytes.
MappedFile open_text(const std::filesystem::path& file, std::size_t limit);

/// Whether one of the texts is in the file's first 64 KiB. False if it cannot be read.
bool begins_with_any(const std::filesystem::path& file, std::initializer_list<std::string_view> texts);

/// Sorts the frames by name, and makes the names unique and safe as file names.
void settle_names(std::vector<FrameSource>& frames);

}  // namespace pmc
