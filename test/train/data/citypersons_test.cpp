#include "pmc/train/data/citypersons.hpp"

#include "pmc/test/train/data/helpers.hpp"

namespace pmc::test {
namespace {

std::vector<PersonBox> street_boxes() {
  return {{PersonKind::pedestrian, 24000, {30, 8, 9, 23}, {30, 8, 9, 20}},
          {PersonKind::group, 24, {1, 2, 4, 5}, {-1, -1, 0, 0}}};
}

std::vector<PersonBox> boxes_found(const fs::path& folder, const fs::path& path = {}) {
  const Dataset dataset = Dataset::open(folder);
  const FrameSource& source = dataset.frames(Split::train).front();
  const std::optional<CityPersons> found = CityPersons::find(dataset, path);
  return found ? found->boxes(source, dataset.read(source)) : std::vector<PersonBox>();
}

}  // namespace

#if PMC_WITH_MATIO
TEST_CASE("a .mat file is read in each type that it stores") {
  const std::vector<FrameBoxes> frames = read_citypersons_mat(fixture("anno_train.mat"));
  REQUIRE(frames.size() == 4);
  CHECK(frames[1].boxes.at(0).full == Box{-6, 99, 205, 500});
  CHECK(frames[1].boxes.at(0).visibility() == Approx(199.0 * 400 / (205 * 500)));
  CHECK(frames[2].boxes.at(0).kind == PersonKind::ignore);
  CHECK((frames[3].name == "d" && frames[3].boxes.empty()));
  CHECK(boxes_found(fixture("street"), fixture("anno_train.mat")) == street_boxes());
}

TEST_CASE("a .mat file that is cut off is refused") {
  const Scratch folder;
  const std::string whole = contents(fixture("anno_train.mat"));
  for (std::size_t size = 0; size < whole.size(); size += 5) {
    CAPTURE(size);
    write_file(folder / "a.mat", whole.substr(0, size));
    CHECK_THROWS_WITH(read_citypersons_mat(folder / "a.mat"), says("a.mat is damaged"));
  }
}

TEST_CASE("a .mat file with a changed byte is refused") {
  const Scratch folder;
  const std::string whole = contents(fixture("anno_train.mat"));
  constexpr std::size_t kVersionAt = 124;  // The header's text before it is free.
  for (std::size_t at = kVersionAt; at < whole.size(); ++at) {
    CAPTURE(at);
    std::string bytes = whole;
    bytes[at] = static_cast<char>(~bytes[at]);
    write_file(folder / "a.mat", bytes);
    CHECK_THROWS_WITH(read_citypersons_mat(folder / "a.mat"), says("a.mat is damaged"));
  }
}
#else
TEST_CASE("without matio, a .mat file is refused with the mend") {
  CHECK_THROWS_WITH(read_citypersons_mat(fixture("anno_train.mat")), says("install libmatio-dev"));
}
#endif

TEST_CASE("CityPersons' JSON is found in the data set, and must fit its frames") {
  const Scratch folder;
  fs::copy(fixture("street"), folder.path(), fs::copy_options::recursive);
  CHECK(boxes_found(folder.path()).empty());
  CHECK_THROWS_WITH(boxes_found(folder.path(), folder / "train_img"), says("holds no CityPersons boxes"));

  const fs::path file = made(folder / "gtBboxCityPersons/train/town/a_gtBboxCityPersons.json");
  std::vector<PersonBox> boxes = street_boxes();
  write_citypersons_json(file, {0, 0, 96, 40}, boxes);
  CHECK(json::parse(contents(file))["objects"][0] ==
        json::parse(
            R"({"label": "pedestrian", "instanceId": 24000, "bbox": [31, 9, 9, 23], "bboxVis": [31, 9, 9, 20]})"));
  CHECK(boxes_found(folder.path()) == boxes);

  write_citypersons_json(file, {0, 0, 192, 80}, boxes);
  CHECK_THROWS_WITH(boxes_found(folder.path()), says("is for a frame of 192x80"));
  boxes[0].full.x *= 2;
  write_citypersons_json(file, {0, 0, 96, 40}, boxes);
  CHECK_THROWS_WITH(boxes_found(folder.path()), says("do not lie on its people"));
  fs::rename(file, file.parent_path() / "b_gtBboxCityPersons.json");
  CHECK_THROWS_WITH(boxes_found(folder.path()), says("no CityPersons boxes for the frame a"));
}

}  // namespace pmc::test
