#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "pmc/engine/file.hpp"

namespace pmc {

/// The list, with checksums, of the files that pmc wrote into a folder. A program replaces or removes a file only if
/// the list shows that it wrote those very bytes. Files are named by paths that start with the folder's.
///
/// The list is a log of "CHECKSUM PATH" lines. A file is entered before it is written too, so a killed run knows its
/// own.
class Ledger {
 public:
  static constexpr const char* kFile = ".pmc-files";
  using Filter = std::function<bool(const std::filesystem::path& relative)>;

  /// Reads the folder's list, if it has one, and writes nothing.
  explicit Ledger(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// Whether pmc has entered any file here.
  bool empty() const { return checksums_.empty(); }

  /// Throws Error if writing `file` would lose something that pmc did not write.
  void require_replaceable(const std::filesystem::path& file) const;
  /// Makes the files' folders, and calls `produce` to write them. Safe to call from many threads, for different files.
  void write(const std::vector<std::filesystem::path>& files, const std::function<void()>& produce);
  /// For a file that is streamed long before write() commits it: makes its folder, and claims its leftovers.
  std::filesystem::path announce(const std::filesystem::path& file);
  /// Enters the chosen files as they are, in a folder from a release that kept no list.
  void adopt(const Filter& chosen);
  /// Removes the chosen ones of the listed files. If any of them has been changed, throws Error and removes none.
  void remove(const Filter& chosen);
  /// Removes the halves of listed files that a killed run left.
  void remove_leftovers() const;
  /// Rewrites the log in order, so that its bytes do not depend on threads or interruptions.
  void compact();

 private:
  std::string key_of(const std::filesystem::path& file) const;
  void enter(const std::filesystem::path& file, const std::string& checksum);

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::map<std::string, std::string> checksums_;
  std::optional<AppendedFile> log_;
};

}  // namespace pmc
