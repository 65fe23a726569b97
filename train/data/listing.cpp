#include "pmc/train/data/listing.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <system_error>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepest = 32;

struct Entries {
  std::vector<fs::path> files, folders;
};

bool is_stray(const std::string& name) {
  return name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "lost+found";
}

Entries entries_of(const fs::path& folder) {
  Entries entries;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    if (is_stray(entry.path().filename())) continue;
    // A broken link is listed as a file, so that reading it says what is wrong.
    std::error_code broken;
    if (entry.is_directory(broken)) {
      entries.folders.push_back(entry.path());
    } else if (!entry.is_other(broken)) {
      entries.files.push_back(entry.path());
    }
  }
  if (failure) throw Error(formatted("cannot list {}: {}", folder.string(), failure.message()));
  std::ranges::sort(entries.files);
  std::ranges::sort(entries.folders);
  return entries;
}

void add_files(const fs::path& folder, int depth, std::set<fs::path>& seen, std::vector<fs::path>& files) {
  if (!seen.insert(fs::canonical(folder)).second) return;
  if (depth > kDeepest)
    throw Error(
        formatted("{}: folders may be nested {} deep, and no more; move this one higher", folder.string(), kDeepest));
  const Entries entries = entries_of(folder);
  files.insert(files.end(), entries.files.begin(), entries.files.end());
  for (const fs::path& below : entries.folders) add_files(below, depth + 1, seen, files);
}

/// `above` has the real paths of the folders that lead here, to tell a link that leads in a circle.
void add_folder(const fs::path& folder, std::vector<fs::path>& above, Tree& tree) {
  std::error_code failure;
  const fs::path real = fs::canonical(folder, failure);
  if (std::ranges::contains(above, real) || above.size() > kDeepest) return;
  above.push_back(real);
  std::vector<std::string>& names = tree.folders[folder];
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    std::string name = entry.path().filename();
    if (is_stray(name)) continue;
    if (entry.is_directory(failure)) {
      add_folder(entry.path(), above, tree);
    } else if (!entry.is_other(failure)) {
      names.push_back(std::move(name));
    }
  }
  std::ranges::sort(names);
  above.pop_back();
}

bool has_extension(std::string_view name, std::string_view extension) {
  return name.size() > extension.size() && lower_case(name.substr(name.size() - extension.size())) == extension;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lowered;
}

std::string extension_of(const fs::path& file) { return lower_case(file.extension().string()); }

bool names_images(std::string_view name) {
  return std::ranges::contains(std::array{"images", "image", "imgs", "img", "pngimages", "jpegimages", "rgb"}, name);
}

bool is_picture(const fs::path& file) {
  static constexpr auto kExtensions =
      std::to_array<std::string_view>({".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".gif", ".tga", ".ppm", ".pgm", ".pnm",
                                       ".tif", ".tiff", ".webp", ".heic", ".avif", ".jp2", ".jxl", ".exr"});
  return std::ranges::contains(kExtensions, extension_of(file));
}

std::vector<fs::path> list_folders(const fs::path& folder) { return entries_of(folder).folders; }

std::vector<fs::path> list_files(const fs::path& folder) { return entries_of(folder).files; }

std::vector<fs::path> list_files_below(const fs::path& folder) {
  std::set<fs::path> seen;
  std::vector<fs::path> files;
  add_files(folder, 0, seen, files);
  return files;
}

Tree::Tree(fs::path folder) : root(std::move(folder)) {
  std::vector<fs::path> above;
  add_folder(root, above, *this);
}

std::vector<fs::path> Tree::files_with(std::string_view extension) const {
  std::vector<fs::path> files;
  for (const auto& [folder, names] : folders) {
    for (const std::string& name : names) {
      if (has_extension(name, extension)) files.push_back(folder / name);
    }
  }
  return files;
}

fs::path Tree::find_sample(std::string_view extension, bool (*wanted)(const fs::path&)) const {
  constexpr int kTries = 4;
  for (const auto& [folder, names] : folders) {
    const auto is_of_kind = [&](const std::string& name) { return has_extension(name, extension); };
    for (const std::string& name : names | std::views::filter(is_of_kind) | std::views::take(kTries)) {
      if (wanted(folder / name)) return folder / name;
    }
  }
  return {};
}

MappedFile open_text(const fs::path& file, std::size_t limit) {
  MappedFile mapped(file);
  if (mapped.text().size() <= limit) return mapped;
  throw Error(formatted("{} is over the limit of {} MiB for a file of its kind", file.string(), limit >> 20U));
}

bool begins_with_any(const fs::path& file, std::initializer_list<std::string_view> texts) try {
  const MappedFile mapped(file);
  const std::string_view start = mapped.text().substr(0, std::size_t{64} << 10U);
  return std::ranges::any_of(texts, [&](std::string_view text) { return start.contains(text); });
} catch (const Error&) {
  return false;
}

void settle_names(std::vector<FrameSource>& frames) {
  // Leaves room for the suffixes of the files that are named after a frame, within a file system's 255 bytes.
  constexpr std::size_t kLongestName = 180;
  std::ranges::stable_sort(frames, {}, &FrameSource::name);
  std::set<std::string> taken;
  for (std::size_t index = 0; index < frames.size(); ++index) {
    std::string& name = frames[index].name;
    const auto continues_letter = [](char byte) { return (byte & 0xc0) == 0x80; };
    std::size_t start = name.size() - std::min(name.size(), kLongestName);
    while (start < name.size() && continues_letter(name[start])) ++start;
    name.erase(0, start);
    std::ranges::replace_if(name, [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == '\\'; }, '_');
    if (name.empty() || name.starts_with('.')) name.insert(name.begin(), '_');
    while (!taken.insert(name).second) name += formatted("-{}", index);
  }
}

}  // namespace pmc
