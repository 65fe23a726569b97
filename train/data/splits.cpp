#include "pmc/train/data/splits.hpp"

#include <fstream>
#include <set>
#include <unordered_map>

#include "pmc/engine/file.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

/// In lower case. Anything but a letter ends a word, and so does a capital after a small letter.
std::vector<std::string> words_of(const std::string& name) {
  const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  std::vector<std::string> words;
  char before = ' ';
  bool in_word = false;
  for (const char letter : name) {
    const bool is_capital = letter >= 'A' && letter <= 'Z', is_letter = is_capital || is_small(letter);
    if (is_letter && (!in_word || (is_capital && is_small(before)))) words.emplace_back();
    if (is_letter) words.back() += lower_case({&letter, 1});
    in_word = is_letter;
    before = letter;
  }
  return words;
}

SplitName split_in_word(std::string_view word) {
  static constexpr auto kStems =
      std::to_array<std::pair<std::string_view, std::optional<Split>>>({{"train", Split::train},
                                                                        {"training", Split::train},
                                                                        {"val", Split::val},
                                                                        {"valid", Split::val},
                                                                        {"validation", Split::val},
                                                                        {"validate", Split::val},
                                                                        {"eval", Split::val},
                                                                        {"evaluation", Split::val},
                                                                        {"test", std::nullopt},
                                                                        {"testing", std::nullopt},
                                                                        {"holdout", std::nullopt},
                                                                        {"heldout", std::nullopt}});
  static constexpr auto kEndings = std::to_array<std::string_view>(
      {"", "set", "sets", "data", "dataset", "split", "img", "imgs", "image", "images", "frames", "masks", "labels"});
  if (word.starts_with("mini")) word.remove_prefix(4);
  for (const auto& [stem, split] : kStems) {
    if (word.starts_with(stem) && std::ranges::contains(kEndings, word.substr(stem.size()))) return {true, split};
  }
  return {};
}

/// Finds files with the same bytes. Sizes tell most apart, and the ends of the files most of the rest.
class Copies {
 public:
  explicit Copies(std::span<const FrameSource> frames) {
    for (const FrameSource& frame : frames) {
      if (const std::uintmax_t size = size_of(frame.image); size > 0) by_size_[size].unread.push_back(&frame.image);
    }
  }

  /// Null if there is none.
  const fs::path* of(const fs::path& file) try {
    const auto found = by_size_.find(size_of(file));
    if (found == by_size_.end()) return nullptr;
    auto& [unread, by_end] = found->second;
    for (const fs::path* other : std::exchange(unread, {})) by_end.emplace(hash_of_end(MappedFile(*other)), other);
    const MappedFile mapped(file);
    for (auto [other, end] = by_end.equal_range(hash_of_end(mapped)); other != end; ++other) {
      if (MappedFile(*other->second).text() == mapped.text()) return other->second;
    }
    return nullptr;
  } catch (const Error&) {
    return nullptr;  // Decoding the file says why it cannot be read.
  }

 private:
  struct SameSize {
    std::vector<const fs::path*> unread;
    std::multimap<std::uint64_t, const fs::path*> by_end;
  };

  static std::uintmax_t size_of(const fs::path& file) {
    std::error_code missing;
    const std::uintmax_t size = fs::file_size(file, missing);
    return missing ? 0 : size;
  }

  static std::uint64_t hash_of_end(const MappedFile& file) {
    const std::string_view text = file.text();
    return stable_hash(text.substr(text.size() - std::min<std::size_t>(text.size(), 4096)));
  }

  std::unordered_map<std::uintmax_t, SameSize> by_size_;
};

}  // namespace

SplitName split_in(const fs::path& relative) {
  SplitName found;
  bool settled = false;
  for (const fs::path& part : relative) {
    if (lower_case(part.native()) == "train_extra") return {true, std::nullopt};
    const std::vector<std::string> words = words_of(part);
    std::set<std::optional<Split>> named;
    for (const std::string& word : words) {
      if (const SplitName name = split_in_word(word); name.named) named.insert(name.split);
    }
    found.named |= !named.empty();
    // "train_val" and "train_test_split" hold several, so what is below them decides.
    if (named.empty() || (named.size() > 1 && named.contains(Split::train))) continue;
    const std::optional<Split> split = *named.rbegin();
    if (split != Split::train && (!settled || words.size() == 1)) return {true, split};
    settled = true;
  }
  return found;
}

SplitLists::SplitLists(fs::path root, const std::string& task) : root_(std::move(root)) {
  for (const auto& [name, split] : {std::pair{"test.txt", std::optional<Split>()}, {"val.txt", Split::val}}) {
    std::ifstream list(root_ / "ImageSets" / task / name);
    for (std::string line; std::getline(list, line);)
      held_out_[line.substr(0, line.find_last_not_of(" \r") + 1)] = split;
  }
}

std::optional<Split> SplitLists::split_of(const fs::path& file) const {
  const auto listed = held_out_.empty() ? held_out_.end() : held_out_.find(file.stem());
  return listed != held_out_.end() ? listed->second : split_in(file.parent_path().lexically_relative(root_)).split;
}

void keep_splits_apart(Catalog& catalog) {
  std::vector<FrameSource>&train = catalog.frames(Split::train), &val = catalog.frames(Split::val);
  if (val.empty()) return;
  Copies copies(val);
  std::set<const FrameSource*> shared;
  bool same_names = true;
  std::string example;
  for (const FrameSource& frame : train) {
    const fs::path* const twin = copies.of(frame.image);
    if (twin == nullptr) continue;
    shared.insert(&frame);
    same_names &= twin->filename() == frame.image.filename();
    if (example.empty()) example = frame.image;
  }
  if (shared.empty()) return;
  if (shared.size() < train.size()) {
    catalog.notes.push_back(
        formatted("{} training images, such as {}, are validation images too, and are left out of training",
                  shared.size(), example));
    std::vector<FrameSource> kept;
    for (FrameSource& frame : train) {
      if (!shared.contains(&frame)) kept.push_back(std::move(frame));
    }
    train = std::move(kept);
  } else if (same_names) {
    catalog.notes.emplace_back("the validation split repeats the whole training split, so there is none");
    val.clear();
  } else {
    catalog.notes.emplace_back("every training image is a copy of a validation image, so validation measures nothing");
  }
}

}  // namespace pmc
