#include "pmc/train/run/vgg_file.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "pmc/kernels/format.hpp"
#include "pmc/test/support/catch.hpp"
#include "pmc/test/support/scratch.hpp"
#include "pmc/test/train/tiny_run.hpp"

namespace pmc::test {
namespace {

using layers::Vgg;

/// The parameters that the perceptual loss reads.
auto parameters_of(Vgg network) {
  Graph graph(DType::f32);
  const Tensor image = graph.input("image", {1, 16, 16, 3}, DType::f32);
  layers::vgg_losses(network, image, image, 1);
  return graph.parameters();
}

/// Only what VGG-16's loss reads, but for the tensor `without`. Every value has the 16 bits of `element`.
void write_bare_vgg16(const std::filesystem::path& path, const std::string& dtype, std::string_view element,
                      const std::string& without = "") {
  nlohmann::json header;
  std::size_t end = 0;
  for (const auto& [name, parameter] : parameters_of(Vgg::vgg16)) {
    if (name == without) continue;
    const std::vector<std::int64_t> shape = parameter.file_shape();
    const std::size_t begin = std::exchange(end, end + std::ranges::fold_left(shape, 2, std::multiplies()));
    header[name.substr(layers::kVggPrefix.size())] = {
        {"dtype", dtype}, {"shape", shape}, {"data_offsets", {begin, end}}};
  }
  const std::string text = header.dump();
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{text.size()});
  std::string data(element);
  while (data.size() < end) data += data;
  write_file(path, std::string(length.begin(), length.end()) + text + data.substr(0, end));
}

}  // namespace

TEST_CASE("each VGG's loss reads torchvision's convolutions up to conv5_1") {
  const auto [network, modules] =
      GENERATE(table<Vgg, std::vector<int>>({{Vgg::vgg16, {0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24}},
                                             {Vgg::vgg19, {0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28}}}));
  const auto parameters = parameters_of(network);
  CHECK(parameters.size() == 2 * modules.size());
  for (const int module : modules) CHECK(parameters.contains(formatted("vgg.features.{}.weight", module)));
}

TEST_CASE("a VGG file may hold only the tensors that are needed, in 16 bits") {
  const Scratch folder;
  const auto [dtype, element] = GENERATE(std::pair{"F16", "\x10\xc1"}, std::pair{"BF16", "\x22\xc0"});
  write_bare_vgg16(folder / "vgg", dtype, element);
  const VggFile file(folder / "vgg");
  CHECK(file.network() == Vgg::vgg16);
  CHECK(file.values(parameters_of(Vgg::vgg16).at("vgg.features.24.bias")) == std::vector(512, -2.53125F));
}

TEST_CASE("a file that is neither VGG is refused with its name and the cause") {
  const Scratch folder;
  const std::filesystem::path path = folder / "net";
  const std::vector<float> zeros(64);
  std::string cause;
  SECTION("another network") {
    write_safetensors(path, {{"bn1.bias", {64}, zeros}});
    cause = "there is no tensor features.0.bias";
  }
  SECTION("batch norm") {
    write_safetensors(path, {{"features.0.bias", {64}, zeros}, {"features.1.running_mean", {64}, zeros}});
    cause = "this network has batch norm";
  }
  SECTION("a layer is missing") {
    write_bare_vgg16(path, "F16", "\x10\xc1", "vgg.features.14.weight");
    cause = "there is no tensor features.14.weight";
  }
  CHECK_THROWS_WITH(VggFile(path), says(path.string() + ": " + cause) && says("--vgg needs VGG-16 or VGG-19"));
}

}  // namespace pmc::test
