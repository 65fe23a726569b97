#include "pmc/train/data/masks.hpp"

#include "pmc/test/train/data/helpers.hpp"

namespace pmc::test {
namespace {

constexpr Box kLeft{10, 10, 30, 90}, kRight{70, 20, 24, 72};

struct Drawing {
  explicit Drawing(std::uint16_t background = 0) : stored{.numbers = {120, 110, background}} {}

  /// A head on a body.
  Drawing& person(const Box& box, std::uint16_t value) {
    fill(stored.numbers, {box.x + box.width / 3, box.y, box.width / 3, box.height / 6}, value);
    return block({box.x, box.y + box.height / 6, box.width, box.height - box.height / 6}, value);
  }
  Drawing& block(const Box& box, std::uint16_t value) {
    fill(stored.numbers, box, value);
    return *this;
  }

  std::vector<Box> people(bool trusted = false) const {
    std::vector<Box> boxes;
    for (const Region& region : find_regions(people_from_mask(stored, trusted, "mask.png"))) {
      if (is_person(region.id)) boxes.push_back(region.box);
    }
    return boxes;
  }

  StoredMap stored;
};

}  // namespace

TEST_CASE("a mask whose values are not single people is refused, unless it is trusted") {
  const auto [drawing, cause] = GENERATE(table<Drawing, std::string>({
      {Drawing().person(kLeft, 1).person({42, 10, 30, 90}, 1), "value 1 covers several figures"},
      {Drawing().person(kLeft, 9).person({100, 5, 7, 21}, 9), "value 9 covers several figures"},
      {Drawing(255).person(kLeft, 0), "value 255 surrounds the frame"},
      {Drawing(255).person(kLeft, 1).person(kRight, 2), "value 255 surrounds the frame"},
      {Drawing().block(kLeft.grown(3), 200).block(kLeft, 1), "value 1 has a rim"},
      {Drawing().person(kLeft, 24001).block(kRight, 26000), "class * 1000 + index"},
  }));
  CHECK_THROWS_WITH(drawing.people(), says("mask.png") && says(cause));
  CHECK(!drawing.people(true).empty());
}

TEST_CASE("people who touch, stand behind a pole or have Pascal's outline are read") {
  const Box behind{30, 12, 30, 80};
  CHECK(Drawing().person(behind, 2).person(kLeft, 1).people() == std::vector{kLeft, Box{40, 12, 20, 80}});
  CHECK(Drawing().person(kLeft, 1).person(kRight, 2).block({24, 0, 3, 110}, 0).people() == std::vector{kLeft, kRight});
  CHECK(Drawing().block(kLeft.grown(3), 255).block(kLeft, 1).people() == std::vector{kLeft});
}

TEST_CASE("what is transparent is background, and a mask may be in the alpha channel") {
  // The colours of the ground and of the person.
  const auto [ground, figure] = GENERATE(table<std::uint16_t, std::uint16_t>({{255, 7}, {255, 0}, {0, 0}, {255, 255}}));
  Drawing drawing = Drawing(ground).person(kLeft, figure);
  drawing.stored.alpha = convert_pixels<std::uint8_t>(Drawing().person(kLeft, 255).stored.numbers, std::identity{});
  CHECK(drawing.people() == std::vector{kLeft});
}

TEST_CASE("a map's alpha is kept only where it varies") {
  CHECK(read_png_map(fixture("png/rgb-8.png")).alpha.empty());
  for (const char* name : {"png/rgba-8.png", "png/greyalpha-16.png"}) {
    const StoredMap stored = read_png_map(fixture(name));
    CHECK(stored.alpha.bounds() == stored.numbers.bounds());
  }
}

}  // namespace pmc::test
