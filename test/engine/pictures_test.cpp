// The back ends share these ops' formulas, so the op table cannot check those. Here the answers are written out.
#include <algorithm>
#include <set>

#include "pmc/engine/device_choice.hpp"
#include "pmc/engine/executable.hpp"
#include "pmc/engine/ops.hpp"
#include "pmc/test/support/catch.hpp"

namespace pmc::test {
namespace {

using Floats = std::vector<float>;

Floats result_of(const std::function<Tensor(Tensor)>& op, const Shape& shape, const Floats& x) {
  Graph graph(DType::f32);
  output("y", op(graph.input("x", shape, DType::f32)));
  const auto device = make_cpu_device(1);
  Executable executable(*device, compile(graph, *device));
  executable.set_input("x", x);
  executable.run();
  return executable.read("y");
}

void check_near(const Floats& found, const Floats& wanted) {
  REQUIRE(found.size() == wanted.size());
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(found[i] == Approx(wanted[i]).margin(1e-5));
}

}  // namespace

TEST_CASE("scale_detail keeps a red pixel's brightness in place, and spreads its colour") {
  const Floats row{0, 0, 0, 9, 0, 0, 0, 0, 0};
  const auto scaled = [&](float grey, float colour) {
    return result_of([=](Tensor x) { return scale_detail(x, grey, colour); }, {1, 1, 3, 3}, row);
  };
  check_near(scaled(1, 1), row);
  check_near(scaled(0, 0), {3, 0, 0, 3, 0, 0, 3, 0, 0});
  check_near(scaled(1, 0), {2, -1, -1, 5, 2, 2, 2, -1, -1});
}

TEST_CASE("height bands share each row of the mask between the two nearest") {
  check_near(result_of([](Tensor mask) { return height_bands(mask, 1); }, {1, 2, 1, 1}, {1, 0}),
             {0, 0.5, 1.5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("random shifts reach every place within their reach, and no other") {
  Floats dot(25);
  dot[12] = 1;
  std::set<std::ptrdiff_t> places;
  for (int stream = 0; stream < 64; ++stream) {
    const auto shift = [=](Tensor x) { return random_shift(x, 1, mean_over_pixels(x), stream); };
    const Floats moved = result_of(shift, {1, 5, 5, 1}, dot);
    places.insert(std::ranges::find(moved, 1.0F) - moved.begin());
  }
  CHECK(places == std::set<std::ptrdiff_t>{6, 7, 8, 11, 12, 13, 16, 17, 18});
}

}  // namespace pmc::test
