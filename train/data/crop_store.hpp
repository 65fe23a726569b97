#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/crop_pixel.hpp"

namespace pmc {

/// Throws Error, with the mend, if it is not there and cannot be made.
void make_cache_folder(const std::filesystem::path& folder);

/// The crops behind a CropSet, in memory or mapped from a cache file.
///
/// The file holds, in the machine's byte order: the crops; a hash of each; their names, each ended by a zero byte; and
/// a footer with the count, the data set's stamp and a hash of everything after the crops.
class CropStore {
 public:
  /// Null if the file is missing, stale or damaged. Hashing gigabytes would take seconds, so in a large file some crops
  /// are verified now and the rest when they are first read.
  static std::shared_ptr<const CropStore> open(const std::filesystem::path& file, int size, std::uint64_t stamp);

  int size() const { return size_; }
  std::size_t count() const { return names_.size(); }
  std::span<const CropPixel> crop(std::size_t index) const;
  const std::string& name(std::size_t index) const { return names_.at(index); }
  std::uint64_t fingerprint() const;

 private:
  friend class CropWriter;

  std::span<const CropPixel> unverified(std::size_t index) const;
  bool verify(std::size_t index) const;

  int size_ = 0;
  std::vector<std::string> names_;
  std::vector<std::uint64_t> hashes_;
  mutable std::vector<std::atomic<bool>> verified_;
  std::filesystem::path path_;
  std::optional<MappedFile> file_;
  std::vector<std::vector<CropPixel>> in_memory_;
};

/// Streams crops to a cache file, which appears only when finished. With no file, it collects them in memory.
class CropWriter {
 public:
  CropWriter(int size, const std::optional<std::filesystem::path>& file);

  void add(const std::string& name, const std::vector<CropPixel>& crop);
  std::shared_ptr<const CropStore> finish(std::uint64_t stamp);

 private:
  std::shared_ptr<CropStore> store_;
  std::optional<AtomicFile> file_;
};

}  // namespace pmc
