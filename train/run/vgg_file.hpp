#pragma once

#include <cstdint>
#include <filesystem>

#include "pmc/engine/parameter_store.hpp"
#include "pmc/engine/safetensors.hpp"
#include "pmc/layers/vgg.hpp"

namespace pmc {

/// Pretrained VGG-16 or VGG-19 weights under torchvision's names. What the perceptual loss does not use is ignored.
class VggFile {
 public:
  /// Reads every weight that will be needed, so that a wrong file throws Error now and not hours into a run.
  explicit VggFile(const std::filesystem::path& path);

  layers::Vgg network() const { return network_; }
  std::uint64_t fingerprint() const { return fingerprint_; }
  std::vector<float> values(const Parameter& parameter) const;

 private:
  SafetensorsFile file_;
  layers::Vgg network_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace pmc
