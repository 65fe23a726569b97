#include "pmc/train/run/vgg_file.hpp"

#include "pmc/engine/convert.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/layers/vgg.hpp"
#include "pmc/train/bytes.hpp"

namespace pmc {

VggFile::VggFile(const std::filesystem::path& path) : file_(path) {
  Graph graph(DType::f32);
  const Tensor image = graph.input("image", {1, 16, 16, 3}, DType::f32);
  layers::vgg_losses(image, image, 1);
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
    throw Error(formatted("{}; --vgg needs VGG-19 without batch norm, under torchvision's names", fault.what()));
  }
}

}  // namespace pmc
