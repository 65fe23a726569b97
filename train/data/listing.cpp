#include "pmc/train/data/listing.hpp"

#include <algorithm>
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

Entries entries_of(const fs::path& folder) {
  Entries entries;
  std::error_code failure;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name == "__MACOSX" || name == "@eaDir" || name == "lost+found") continue;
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

SplitName split_in_name(const std::string& name) {
  if (name == "train_extra") return {true, std::nullopt};
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";
  for (std::size_t start = name.find_first_of(kLetters); start != std::string::npos;) {
    const std::size_t end = name.find_first_not_of(kLetters, start);
    const std::string word = name.substr(start, end - start);
    if (word == "train" || word == "training") return {true, Split::train};
    if (word == "val" || word == "valid" || word == "validation") return {true, Split::val};
    if (word == "test" || word == "testing") return {true, std::nullopt};
    start = name.find_first_of(kLetters, end);
  }
  return {};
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

bool is_picture(const fs::path& file) {
  const std::string extension = extension_of(file);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

std::vector<fs::path> list_folders(const fs::path& folder) { return entries_of(folder).folders; }

std::vector<fs::path> list_files(const fs::path& folder) { return entries_of(folder).files; }

std::vector<fs::path> list_files_below(const fs::path& folder) {
  std::set<fs::path> seen;
  std::vector<fs::path> files;
  add_files(folder, 0, seen, files);
  return files;
}

SplitName split_in(const fs::path& relative) {
  for (const fs::path& part : relative) {
    if (const SplitName found = split_in_name(lower_case(part.string())); found.named) return found;
  }
  return {};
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
