#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

#include "pmc/train/augment/compose.hpp"
#include "pmc/train/augment/exports.hpp"

namespace pmc {

/// The folder that a run writes. A frame's last file is a record of its rows, from which the manifest and the COCO
/// files are put together at the end. So a frame with a record is whole, and a stopped run loses only frames in flight.
class Output {
 public:
  /// Throws Error unless `folder` is outside every input, and is new, empty, or this run's with no more frames.
  /// `recipe` is all that decides the frames, but for their number. Holds the folder, and writes no file.
  Output(std::filesystem::path folder, std::span<const std::filesystem::path> inputs, nlohmann::json recipe,
         std::size_t frames, const Scenes& scenes, const Annotator& annotator);

  /// Makes the folder this run's, and clears away the unfinished files of one that was killed. Throws Error if a file
  /// that every run writes anew has been changed.
  void claim() const;
  /// Every file is written through it.
  Ledger& ledger() const { return ledger_; }

  // These two are safe to call from many threads.
  /// Whether an earlier run wrote this frame. Throws Error if its source has changed since.
  bool has(std::size_t attempt, const FrameSource& source) const;
  void write(Draft& draft, bool with_preview) const;

  /// Writes the manifest and the new frames' COCO file, and adds them to `merged`. Returns the number of new people.
  std::size_t finish(std::span<const std::size_t> attempts, CocoWriter& merged) const;

 private:
  void check_is_ours() const;
  std::filesystem::path record_file(std::size_t attempt) const;
  std::set<std::filesystem::path> records() const;

  std::filesystem::path folder_;
  FolderLock lock_;
  mutable Ledger ledger_;
  nlohmann::json recipe_;
  std::size_t frames_;
  const Scenes& scenes_;
  const Annotator& annotator_;
};

}  // namespace pmc
