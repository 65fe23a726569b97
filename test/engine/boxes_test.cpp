// The back ends share these ops' formulas, so the op table cannot check those. Here the answers are written out.
#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "pmc/engine/device_choice.hpp"
#include "pmc/engine/executable.hpp"
#include "pmc/engine/ops.hpp"
#include "pmc/test/support/catch.hpp"

namespace pmc::test {
namespace {

using Floats = std::vector<float>;
constexpr int kSide = 12;

/// op(boxes of at least 4 pixels, x), where x counts its pixels and the mask is on at `places`.
Floats around(const std::vector<std::array<int, 2>>& places, const std::function<Tensor(const Boxes&, Tensor)>& op) {
  Graph graph(DType::f32);
  const Shape shape{1, kSide, kSide, 1};
  const Boxes boxes = bounding_boxes(graph.input("mask", shape, DType::f32), 4);
  output("y", op(boxes, graph.input("x", shape, DType::f32)));
  const auto device = make_cpu_device(1);
  Executable executable(*device, compile(graph, *device));
  Floats mask(shape.pixels()), x(mask.size());
  for (const auto& [row, column] : places) mask[row * kSide + column] = 1;
  std::iota(x.begin(), x.end(), 0.0F);
  executable.set_input("mask", mask);
  executable.set_input("x", x);
  executable.run();
  return executable.read("y");
}

Tensor values_of(const Boxes& boxes, Tensor /*x*/) { return boxes.values; }

}  // namespace

TEST_CASE("a box holds its mask, has even bounds and the least size, and stays in the image") {
  CHECK(around({{1, 3}, {8, 6}}, values_of) == Floats{0, 2, 10, 6});
  CHECK(around({{0, 11}}, values_of) == Floats{0, 8, 4, 4});
  CHECK(around({{5, 0}, {5, 11}}, values_of) == Floats{2, 0, 4, 12});
  CHECK(around({}, values_of) == Floats{4, 4, 4, 4});
}

TEST_CASE("pyramid pooling and the norm see the box alone") {
  const std::vector<std::array<int, 2>> corners{{2, 4}, {5, 9}};
  CHECK(around(corners, pyramid_pool) ==
        Floats{29, 30, 32, 33, 41, 42, 44, 45, 53, 54, 56, 57, 65, 66, 68, 69, 42, 45, 66, 69, 69});

  // Four rows 12 apart, and six columns.
  const double deviation = std::sqrt(144 * 15.0 / 12 + 35.0 / 12);
  const Floats normed = around(corners, instance_norm_in);
  for (int i = 0; i < kSide * kSide; ++i) {
    const bool inside = i / kSide >= 2 && i / kSide <= 5 && i % kSide >= 4 && i % kSide <= 9;
    CHECK(normed[i] == Approx(inside ? (i - 48.5) / deviation : 0).margin(1e-5));
  }
}

TEST_CASE("reflection does not repeat the edge") {
  const Floats padded = around({}, [](const Boxes&, Tensor x) { return reflection_pad(x, 2); });
  CHECK(Floats(padded.begin(), padded.begin() + 5) == Floats{26, 25, 24, 25, 26});
  CHECK(Floats(padded.end() - 4, padded.end()) == Floats{118, 119, 118, 117});
}

TEST_CASE("random factors are equally likely") {
  const Floats scaled =
      around({}, [](const Boxes&, Tensor x) { return random_scale(x, std::array{-1.0F, 0.0F, 2.0F}, {}, 0); });
  std::map<float, int> draws;
  for (std::size_t i = 1; i < scaled.size(); ++i) ++draws[scaled[i] / i];
  CHECK(draws.size() == 3);
  for (const float factor : {-1.0F, 0.0F, 2.0F})
    CHECK(draws[factor] == Approx(143 / 3.0).margin(17));  // Three deviations.
}

TEST_CASE("maps on which a box could vanish are refused") {
  Graph graph(DType::f32);
  const Tensor mask = graph.input("mask", {1, 12, 12, 1}, DType::f32), x = graph.input("x", {1, 8, 8, 1}, DType::f32);
  CHECK_THROWS_WITH(bounding_boxes(mask, 14), says("bounding_boxes"));
  CHECK_THROWS_WITH(pyramid_pool(bounding_boxes(mask, 4), x), says("must keep a pixel"));
  CHECK_THROWS_WITH(reflection_pad(x, 8), says("narrower"));
}

}  // namespace pmc::test
