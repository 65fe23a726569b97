// Frames in memory. That they equal pmc_augment's is tested with that program.

#include <pmc/pmc.hpp>

#include "pmc/test/library/allocations.hpp"
#include "pmc/test/library/painting.hpp"
#include "pmc/test/support/catch.hpp"
#include "pmc/test/support/scratch.hpp"
#include "pmc/train/data/demo.hpp"

namespace pmc::test {
namespace {

Dataset streets(const std::filesystem::path& folder) {
  write_demo_dataset(folder, {.train_frames = 6, .val_frames = 0, .width = 256, .height = 128, .threads = 1});
  return Dataset::open(folder);
}

struct Street {
  Scratch folder;
  Dataset dataset = streets(folder.path());
  std::unique_ptr<Device> device = make_cpu_device(1);
  std::vector<LoadedModel> stages{narrow_model(*device, {})};
  PlacementModel placement{dataset, {.height = {20, 64}}, 1};
  Augmenter augmenter{*device, stages, placement};
  Frame source = dataset.read(dataset.frames(Split::train).front());
};

}  // namespace

TEST_CASE_METHOD(Street, "a frame gains people by its index, with or without maps, and no other pixel changes") {
  if (GENERATE(false, true)) source = {.image = source.image};
  Frame frame = source, again = source, other = source;
  const std::vector<NewPerson> people = augmenter.augment(frame, 0);
  REQUIRE_FALSE(people.empty());
  augmenter.augment(other, 1);
  augmenter.augment(again, 0);
  CHECK((frame.image == again.image && frame.image != other.image && frame.image != source.image));
  for (const NewPerson& person : people) {
    CHECK(frame.region(person.box.instance)->box == person.visible.box);
    person.visible.for_each_pixel([&](int x, int y) { frame.image.at(x, y) = source.image.at(x, y); });
  }
  CHECK((frame.image == source.image));
}

TEST_CASE_METHOD(Street, "a warm augmenter allocates nothing of a frame's size") {
  // The street, with its last column drawn out to the right.
  const Box wide{0, 0, 16'384, source.image.height};
  source = {cut(source.image, wide), cut(source.labels, wide), cut(source.instances, wide)};
  Frame first = source, second = source;
  augmenter.augment(first, 0);
  std::vector<NewPerson> people;
  CHECK(bytes_allocated_in([&] { people = augmenter.augment(second, 1); }) < std::ssize(source.labels.pixels) / 2);
  CHECK_FALSE(people.empty());
}

TEST_CASE_METHOD(Street, "a frame with no room or with a fault stays as it was") {
  Frame frame = source;
  SECTION("all sky") {
    std::ranges::fill(frame.labels.pixels, label::kSky);
    CHECK(augmenter.augment(frame, 0).empty());
  }
  SECTION("one map") {
    frame.labels = {};
    CHECK_THROWS_WITH(augmenter.augment(frame, 0), says("its labels 0x0 and its instances 256x128"));
  }
  SECTION("another numbering") {
    frame.labels.at(3, 4) = 255;
    CHECK_THROWS_WITH(augmenter.augment(frame, 0), says("label 255 at 3,4"));
  }
  CHECK((frame.image == source.image && frame.instances == source.instances));
}

TEST_CASE_METHOD(Street, "what cannot be augmented with is refused") {
  Frame nothing;
  CHECK_THROWS_WITH(augmenter.augment(nothing, 0), says("nothing to paint on"));
  CHECK_THROWS_WITH(Augmenter(*device, {}, placement), says("one model or more"));
  CHECK_THROWS_WITH(PlacementModel(dataset, {.people = {3, 1}}), says("3 1 is impossible"));
}

}  // namespace pmc::test
