#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "pmc/engine/graph.hpp"

namespace pmc {
class SafetensorsFile;
}

namespace pmc::layers {

/// The network behind the perceptual loss. The paper's is VGG-19.
enum class Vgg : std::uint8_t { vgg16 = 16, vgg19 = 19 };

/// Its parameters are named this, then as in torchvision: "vgg.features.0.weight".
inline constexpr std::string_view kVggPrefix = "vgg.";

/// Which network a file's tensors belong to, if to either. Their names are `prefix`, then torchvision's.
Vgg recognise_vgg(const SafetensorsFile& file, std::string_view prefix = "");

/// The perceptual loss between images in [-1, 1]: an L1 term at each of relu1_1 to relu5_1. Unless `normalises`, the
/// network sees the images as they are, and not with ImageNet's means and deviations.
std::vector<Tensor> vgg_losses(Vgg network, Tensor fake, Tensor real, float weight, bool normalises = true);

}  // namespace pmc::layers
