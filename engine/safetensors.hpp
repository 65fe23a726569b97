#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "pmc/engine/file.hpp"

namespace pmc {

using Metadata = std::map<std::string, std::string>;

/// A safetensors file, mapped and checked. Tensors are read only when asked for. Every fault throws Error, naming the
/// file.
class SafetensorsFile {
 public:
  /// Real headers are under 1 MB.
  static constexpr std::size_t kMaxHeaderBytes = std::size_t{16} << 20U;

  struct Entry {
    std::string dtype;  ///< As the format spells it: "F32", "I32", "U8".
    std::vector<std::int64_t> shape;
    std::span<const std::byte> bytes;  ///< Not necessarily aligned.
  };

  explicit SafetensorsFile(const std::filesystem::path& path);

  const std::filesystem::path& path() const { return path_; }
  /// The whole file, as it was when it was opened.
  std::string_view text() const { return file_.text(); }
  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  bool contains(const std::string& name) const { return entries_.contains(name); }

  /// A tensor that must be there, with this shape.
  const Entry& entry(const std::string& name, const std::vector<std::int64_t>& shape) const;
  /// The same, of type F32, F64, F16 or BF16.
  std::vector<float> floats(const std::string& name, const std::vector<std::int64_t>& shape) const;
  /// Lends those floats to `use`, with no copy if they are aligned F32, and then releases the tensor.
  void lend_floats(const std::string& name, const std::vector<std::int64_t>& shape,
                   const std::function<void(std::span<const float>)>& use) const;
  /// As MappedFile::release, so that reading a large file takes little memory.
  void release(const Entry& entry) const { file_.release(entry.bytes); }

 private:
  std::filesystem::path path_;
  MappedFile file_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

/// A float32 tensor to write.
struct TensorSource {
  std::string name;
  std::vector<std::int64_t> shape;
  std::span<const float> values;
};

/// The names must differ. Writes through AtomicFile, so that after a fault what was at `path` stays.
void write_safetensors(const std::filesystem::path& path, const std::vector<TensorSource>& tensors,
                       const Metadata& metadata = {},
                       AtomicFile::Durability durability = AtomicFile::Durability::cached);

}  // namespace pmc
