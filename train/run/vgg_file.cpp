#include "pmc/train/run/vgg_file.hpp"

#include "pmc/engine/convert.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/bytes.hpp"

namespace pmc {
namespace {

constexpr std::string_view kNeeded = "--vgg needs VGG-16 or VGG-19 without batch norm, under torchvision's names";

}  // namespace

VggFile::VggFile(const std::filesystem::path& path) : file_(path), network_(layers::recognise_vgg(file_)) {
  if (file_.contains("features.1.running_mean"))
    throw Error(formatted("{}: this network has batch norm; {}", path.string(), kNeeded));
  Graph graph(DType::f32);
  const Tensor image = graph.input("image", {1, 16, 16, 3}, DType::f32);
  layers::vgg_losses(network_, image, image, 1);
  for (const auto& [name, parameter] : graph.parameters()) {
    const std::vector<float> found = values(parameter);
    if (!all_finite(found))
      throw Error(formatted("{}: {} is not finite; download the file again", path.string(), name));
    fingerprint_ = stable_hash(bytes_of(found), fingerprint_);
  }
}

std::vector<float> VggFile::values(const Parameter& parameter) const {
  try {
    return file_.floats(parameter.name.substr(layers::kVggPrefix.size()), parameter.file_shape());
  } catch (const Error& fault) {
    throw Error(formatted("{}; {}", fault.what(), kNeeded));
  }
}

}  // namespace pmc
