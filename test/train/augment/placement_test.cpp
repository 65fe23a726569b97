#include "pmc/train/augment/placement.hpp"

#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/augment/depth.hpp"

namespace pmc::test {
namespace {

constexpr int kRows = 200, kHorizon = 80;

/// A 400x200 road below a building, on which things are put from far to near.
struct Stage {
  Stage() {
    scene.frame = {Image(400, kRows), LabelMap(400, kRows), InstanceMap(400, kRows)};
    put(label::kBuilding, {0, 0, 400, kHorizon});
    put(label::kRoad, {0, kHorizon, 400, kRows});
  }

  void put(std::uint16_t id, const Box& box) {
    fill(scene.frame.instances, box, id);
    fill(scene.frame.labels, box, label_of(id));
    scene.frame.regions = find_regions(scene.frame.instances);
  }

  /// A head on a body, 60 rows tall.
  PersonBox put_person(int x, int foot) {
    put(24000, {x + 6, foot - 60, 8, 12});
    put(24000, {x + 2, foot - 48, 16, 24});
    for (const int leg : {0, 14}) put(24000, {x + leg, foot - 24, 6, 24});
    const Box body{x, foot - 60, 20, 60};
    return {PersonKind::pedestrian, 24000, full_box(body), body};
  }

  /// How many pixels are seen of a 20x60 block whose feet are at (100, 140), or -1 if it cannot stand there.
  int seen() const {
    Depth depth;
    depth.look_at(scene);
    const std::optional<Patch> part = depth.visible_part(block());
    return part ? part->area() : -1;
  }
  static Patch block(int foot = 140) { return {{100, foot - 60, 20, 60}, Mask(20, 60, 1)}; }

  Scene scene{.labelled = true};
};

/// Frames whose horizons differ, each with four people and a car.
std::vector<std::vector<Figure>> rolling_streets(double spread) {
  std::vector<std::vector<Figure>> frames(60);
  Random random(0, "streets");
  for (std::vector<Figure>& figures : frames) {
    const double horizon = 0.4 + spread * random.normal();
    for (int index = 0; index < 5; ++index) {
      const double below = random.uniform(0.05, 0.35), stature = 1 + 0.04 * random.normal();
      figures.push_back(
          {random.uniform(0, 2), horizon + below, below * stature * (index == 4 ? 1.0 : 1.25), index == 4});
    }
  }
  return frames;
}

Habits block_habits() {
  Habits habits{HeightModel(rolling_streets(0), "the test")};
  habits.shapes.add(0, Mask(40, 100, 1));
  return habits;
}

std::vector<NewPerson> many_people(const Scene& scene, const Habits& habits, const PlacementOptions& options) {
  std::vector<NewPerson> all;
  Placer placer(habits, options, 0);
  for (int attempt = 0; attempt < 30; ++attempt)
    std::ranges::move(placer.place(scene, attempt), std::back_inserter(all));
  return all;
}

}  // namespace

TEST_CASE("a frame's people, or its cars alone, correct the data set's line") {
  const HeightModel model(rolling_streets(0.03), "the test");
  // Under a horizon at 0.45, a person at 0.6 is 1.25 * 0.15 tall.
  CHECK(model.predict({}, 1, 0.6) == Approx(0.25).epsilon(0.08));
  const std::vector<Figure> people{{1, 0.55, 0.125, false}, {1.2, 0.65, 0.25, false}};
  CHECK(model.predict(people, 1, 0.6) == Approx(0.1875).epsilon(0.06));
  CHECK(model.predict(std::vector<Figure>(4, {1, 0.58, 0.13, true}), 1, 0.6) == Approx(0.1875).epsilon(0.1));

  std::vector<Figure> with_child = people;
  with_child.push_back({1, 0.62, 0.1, false});
  CHECK(model.predict(with_child, 1, 0.6) == Approx(0.1875).epsilon(0.1));
  CHECK_THROWS_WITH(HeightModel({}, "the test"), says("the test has too few people"));
}

TEST_CASE("only a whole person in full view gives a shape") {
  Stage stage;
  stage.put(26001, {80, 90, 60, 30});
  const PersonBox person = stage.put_person(100, 150);
  CHECK(is_well_visible(stage.scene, person));
  const auto [id, box] = GENERATE(table<int, Box>({{26000, {60, 140, 100, 40}},
                                                   {24001, {115, 95, 20, 70}},
                                                   {label::kPole, {108, 20, 3, 150}},
                                                   {label::kVegetation, {60, 140, 100, 30}}}));
  stage.put(id, box);
  CHECK_FALSE(is_well_visible(stage.scene, person));

  Stage edge;
  const PersonBox leaving = edge.put_person(0, 150);
  CHECK_FALSE(is_well_visible(edge.scene, leaving));
}

TEST_CASE("shapes are flipped at random, never much enlarged, and bounded in number") {
  Mask shape(20, 50, 1);
  fill<std::uint8_t>(shape, {0, 0, 10, 25}, 0);
  ShapeBank bank;
  for (std::size_t key = 0; key < 2 * ShapeBank::kCapacity; ++key) bank.add(key, shape);
  CHECK(bank.size() == ShapeBank::kCapacity);
  Random random(0, "test");
  CHECK_FALSE(bank.draw(56, random));
  int flipped = 0;
  for (int draw = 0; draw < 100; ++draw) flipped += bank.draw(54, random).value_or(Mask(1, 1)).at(0, 0);
  CHECK(flipped == Approx(50).margin(15));
}

TEST_CASE("what stands nearer hides a new person, and what stands farther does not") {
  const int id = GENERATE(24000, 26000, label::kPerson, label::kPole, label::kFence);
  CAPTURE(id);
  Stage nearer, farther;
  nearer.put(id, {115, 40, 40, 120});
  CHECK(nearer.seen() == 15 * 60);
  farther.put(id, {115, 40, 40, 80});
  CHECK(farther.seen() == 20 * 60);
}

TEST_CASE("each pole has its own distance, which its sign shares") {
  Stage stage;
  stage.put(label::kPole, {102, 20, 2, 100});
  stage.put(label::kPole, {130, 90, 2, 80});
  stage.put(label::kTrafficSign, {116, 70, 30, 20});
  CHECK(stage.seen() == 20 * 60 - 4 * 10);
  stage.scene.frame.instances = {400, kRows};
  CHECK(stage.seen() == 20 * 60 - 4 * 10);
}

TEST_CASE("nobody stands where the order is in doubt, or hides too much") {
  Stage stage;
  SECTION("in another's place") { stage.put(24000, {115, 81, 20, 60}); }
  SECTION("beside someone whose feet a car hides") {
    stage.put(24000, {115, 60, 20, 60});
    stage.put(26000, {90, 120, 100, 50});
  }
  SECTION("beside the far end of a long car") {
    stage.put(26000, {110, 90, 100, 35});
    stage.put(26000, {160, 90, 50, 70});
  }
  SECTION("over most of someone") { stage.put(24000, {108, 85, 20, 35}); }
  CHECK(stage.seen() == -1);
}

TEST_CASE("a later new person may stand behind an earlier one, but not in front") {
  const Stage stage;
  Depth depth;
  depth.look_at(stage.scene);
  depth.add({{115, 80, 20, 60}, Mask(20, 60, 1)}, 140);
  CHECK(depth.visible_part(Stage::block(130)).value_or(Patch{}).area() == 20 * 60 - 5 * 50);
  CHECK_FALSE(depth.visible_part(Stage::block(150)));
}

TEST_CASE("people stand on road or sidewalk, in perspective, with the data's scatter") {
  Stage stage;
  stage.put(label::kTerrain, {0, kHorizon, 200, kRows});
  stage.put(label::kSidewalk, {200, kHorizon, 100, kRows});
  const std::vector<NewPerson> people =
      many_people(stage.scene, block_habits(), {.people = {2, 2}, .height = {30, 70}});
  REQUIRE(people.size() == 60);
  std::vector<double> ratios;
  for (const NewPerson& person : people) {
    CHECK(person.visible.box.x >= 200);
    CHECK(Range<int>{30, 70}.holds(person.box.full.height));
    ratios.push_back(person.box.full.height / (1.25 * (person.box.full.bottom() - kHorizon)));
  }
  const auto [least, most] = std::ranges::minmax(ratios);
  CHECK((least > 0.88 && least < 0.97 && most > 1.03 && most < 1.12));
}

TEST_CASE("occluded people can be asked for, and only then are feet hidden") {
  Stage stage;
  stage.put(26000, {100, 100, 200, 70});
  const auto is_behind_car = [](const NewPerson& person) {
    return Box{100, 100, 200, 70}.contains(person.box.full.x + 9, person.box.full.bottom());
  };
  CHECK(std::ranges::none_of(many_people(stage.scene, block_habits(), {.height = {30, 70}}), is_behind_car));
  const auto people = many_people(stage.scene, block_habits(), {.height = {30, 70}, .visibility = {0.2, 0.6}});
  CHECK(std::ranges::count_if(people, is_behind_car) > 20);
  for (const NewPerson& person : people) CHECK(Range<double>{0.2, 0.6}.holds(person.box.visibility()));
}

TEST_CASE("nobody overlaps a box that has no mask, or stands in an ignored region") {
  Stage stage;
  stage.scene.people = {{PersonKind::ignore, 0, {250, 0, 150, kRows}}};
  stage.scene.unmasked = {{0, 0, 150, kRows}};
  const auto people = many_people(stage.scene, block_habits(), {.height = {30, 70}});
  CHECK(people.size() >= 30);
  for (const NewPerson& person : people) CHECK((person.visible.box.x >= 150 && person.visible.box.right() <= 258));
}

TEST_CASE("without labels, people stand on ground that looks like real people's") {
  Scene scene{{Image(400, kRows, {120, 120, 120}), LabelMap(400, kRows), InstanceMap(400, kRows)}};
  Habits habits = block_habits();
  habits.grounds = looks_under(scene, std::array{Figure{1, 0.7, 0.3, false}});
  // Grass on the left, and above it a wall of the road's grey.
  fill(scene.frame.image, {0, 140, 200, kRows}, {40, 140, 40});
  const auto people = many_people(scene, habits, {.height = {30, 70}});
  CHECK(people.size() >= 30);
  for (const NewPerson& person : people) CHECK(person.box.full.right() > 205);
}

}  // namespace pmc::test
