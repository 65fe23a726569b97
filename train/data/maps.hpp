#pragma once

#include <bitset>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "pmc/train/data/frame.hpp"
#include "pmc/train/image/png.hpp"

// From what a map file stores to Cityscapes' numbering. Each function throws Error, naming `file`, at a wrong map.
namespace pmc {

LabelMap cityscapes_labels(const StoredMap& stored, const std::filesystem::path& file);

/// Sets the frame's instances and regions.
void set_cityscapes_instances(Frame& frame, StoredMap stored, const std::filesystem::path& file);

/// Refuses labels that are not the ones that the frame's instances imply.
void check_agreement(const Frame& frame, const std::filesystem::path& labels_file);

/// Hands out a frame's instance ids, each once.
class InstanceIds {
 public:
  /// The first free id of the class from index `wish` on. Throws Error, naming `file`, past the limit.
  std::uint16_t take(std::uint8_t of, int wish, const std::filesystem::path& file);
  void reserve(std::uint16_t id) { taken_[id] = true; }

 private:
  std::bitset<0x10000> taken_;
};

}  // namespace pmc
