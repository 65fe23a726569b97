// pmc_data, as a user runs it.
#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/data/cityscapes_files.hpp"
#include "pmc/train/image/read.hpp"

namespace pmc::test {
namespace {

struct Demo {
  Demo() {
    REQUIRE(run({"pmc_data", "demo", data, "--frames", "10", "--val-frames", "1", "--width", "256", "--height", "128"})
                .status == 0);
  }

  Outcome check() const { return run({"pmc_data", "check", data, "--json", "--sheet", folder / "sheet.png"}); }
  fs::path file(int frame, fs::path CityscapesFiles::* kind) const {
    return data / CityscapesFiles(Split::train, "demo", "demo_000000_00000" + std::to_string(frame)).*kind;
  }

  Scratch folder;
  fs::path data = folder / "data";
};

}  // namespace

TEST_CASE("check counts what each stage uses and skips, and draws a sheet") {
  const Scratch folder;
  Frame frame{Image(200, 300), LabelMap(200, 300, label::kRoad), InstanceMap(200, 300, label::kRoad)};
  int left = 0;
  for (const auto [id, height] : {std::array{24000, 63},
                                  {24001, 64},
                                  {24002, 100},
                                  {24003, 150},
                                  {24004, 256},
                                  {24005, 257},
                                  {25000, 200},
                                  {24, 200}}) {
    fill<std::uint16_t>(frame.instances, {left += 20, 5, 10, height}, id);
    fill(frame.labels, {left, 5, 10, height}, label_of(id));
  }
  CityscapesFiles(Split::val, "town", "a").write(folder / "data", frame);
  const Outcome outcome = run({"pmc_data", "check", folder / "data", "--json", "--sheet", folder / "sheet.png"});
  REQUIRE(outcome.status == 0);
  const json counts = json::parse(outcome.out)["val"];
  CHECK(counts["frames"] == 1);
  CHECK(counts["persons"] == 6);
  CHECK(counts["eligible"] == json{4, 4, 3});
  CHECK(counts["too_short"] == json{1, 2, 3});
  CHECK(counts["too_tall"] == json{1, 0, 0});
  CHECK((counts["riders"] == 1 && counts["frames_with_crowd"] == 1));
  // In the second tile, the tallest person stands right of the middle.
  CHECK(read_image(folder / "sheet.png").at(132 + 76, 66) == Rgb{0, 127, 0});
}

TEST_CASE("check names every faulty file and its cause in one pass") {
  const Demo demo;
  const Frame other = small_street();
  std::vector<std::pair<fs::path, std::string>> faults;
  const auto spoil = [&](fs::path CityscapesFiles::* kind, const std::string& cause) {
    return faults.emplace_back(demo.file(static_cast<int>(faults.size()), kind), cause).first;
  };
  fs::remove(spoil(&CityscapesFiles::image, "is missing"));
  fs::remove(spoil(&CityscapesFiles::instances, "is missing"));
  cut_off(spoil(&CityscapesFiles::image, "it is cut off"));
  write_file(spoil(&CityscapesFiles::labels, "is empty"), "");
  write_png(spoil(&CityscapesFiles::labels, "is 128x64, but"), LabelMap(128, 64));
  write_png(spoil(&CityscapesFiles::instances, "is 8-bit"), other.labels);
  write_png(spoil(&CityscapesFiles::labels, "the label 255, out of"), LabelMap(256, 128, 255));
  write_png(spoil(&CityscapesFiles::labels, "holds colours"), other.image);
  write_png(spoil(&CityscapesFiles::instances, "holds the id 11000"), InstanceMap(256, 128, 11000));

  const Outcome outcome = demo.check();
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says("has 9 faults"));
  const json report = json::parse(outcome.out);
  CHECK(report["train"]["persons"] == 5);
  REQUIRE(report["faults"].size() == faults.size());
  for (std::size_t at = 0; at < faults.size(); ++at) {
    CHECK_THAT(report["faults"][at].get<std::string>(), says(faults[at].first.filename()) && says(faults[at].second));
  }
}

TEST_CASE("maps without images are counted, and cannot be trained on") {
  const Demo demo;
  fs::remove_all(demo.data / "leftImg8bit");
  const Outcome outcome = demo.check();
  CHECK(outcome.status == 0);
  CHECK(json::parse(outcome.out)["train"]["persons"] == 50);
  CHECK_THAT(outcome.out, says("the maps of 10 frames have no images"));
  CHECK_THROWS_WITH(Dataset::open(demo.data).require_files(Split::train), says("none of their images"));
}

TEST_CASE("a wrong folder gets one line") {
  const Demo demo;
  const auto [path, cause] = GENERATE(std::pair{"absent", "does not exist"}, std::pair{".pmc-demo", "is not a folder"},
                                      std::pair{"leftImg8bit", "holds no data set"});
  const Outcome outcome = run({"pmc_data", "check", demo.data / path});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, says((demo.data / path).string() + " " + cause));
  CHECK(std::ranges::count(outcome.err, '\n') == 1);
  CHECK(run({"pmc_data", "check"}).status == 2);
}

TEST_CASE("demo replaces only its own scenes") {
  const Demo demo;
  const std::string before = contents(demo.file(0, &CityscapesFiles::image));
  write_demo_dataset(demo.data, {.train_frames = 1, .width = 256, .height = 128, .threads = 3});
  CHECK(contents(demo.file(0, &CityscapesFiles::image)) == before);
  CHECK(Dataset::open(demo.data).frames(Split::train).size() == 1);
  CHECK_THAT(run({"pmc_data", "demo", demo.folder.path()}).err, says("already holds other data"));

  const fs::path mine = demo.file(5, &CityscapesFiles::image), retouched = demo.file(0, &CityscapesFiles::image);
  write_file(mine, "mine");
  write_demo_dataset(demo.data, {.train_frames = 1, .width = 64, .height = 32});
  CHECK_THROWS_WITH(write_demo_dataset(demo.data, {.train_frames = 6, .width = 64, .height = 32}),
                    says(mine.string() + " is in the way"));
  write_file(retouched, "retouched");
  CHECK_THROWS_WITH(write_demo_dataset(demo.data, {.train_frames = 0}), says("has been changed"));
  CHECK((contents(mine) == "mine" && contents(retouched) == "retouched"));
}

}  // namespace pmc::test
