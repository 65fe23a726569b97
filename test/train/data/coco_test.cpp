#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/data/coco_mask.hpp"
#include "pmc/train/json.hpp"

namespace pmc::test {
namespace {

constexpr Box kFrame{0, 0, 50, 70};

int pixels_unlike(const Patch& patch, const fs::path& file) {
  const Raster<std::uint16_t> expected = read_png_map(file).numbers;
  int count = 0;
  for (int y = 0; y < expected.height; ++y) {
    for (int x = 0; x < expected.width; ++x) count += patch.covers(x, y) != (expected.at(x, y) != 0);
  }
  return count;
}

/// A person who holds something, and a crowd.
json small_coco() {
  return json::parse(R"({
    "images": [{"id": 7, "file_name": "a.png", "width": 50, "height": 70}],
    "categories": [{"id": 3, "name": "Person"}, {"id": 4, "name": "kite"}],
    "annotations": [
      {"id": 1, "image_id": 7, "category_id": 3, "iscrowd": 0, "segmentation": [[10, 5, 20, 5, 20, 45, 10, 45]]},
      {"id": 2, "image_id": 7, "category_id": 4, "segmentation": [[18, 9, 24, 9, 24, 12, 18, 12]]},
      {"id": 3, "image_id": 7, "category_id": 3, "iscrowd": 1,
       "segmentation": {"size": [70, 50], "counts": [2800, 140, 560]}}]})");
}

}  // namespace

TEST_CASE("run lengths are pycocotools', both ways") {
  const json ring = read_json(fixture("coco/masks.json"))["ring"];
  const Patch patch = decode_segmentation(ring, kFrame);
  CHECK(pixels_unlike(patch, fixture("coco/ring.png")) == 0);
  CHECK(encode_segmentation(patch, kFrame) == ring);
  for (const Patch& extreme : {Patch{}, Patch{kFrame, Mask(50, 70, 1)}}) {
    CHECK(decode_segmentation(encode_segmentation(extreme, kFrame), kFrame).mask == extreme.mask);
  }
}

TEST_CASE("a polygon covers pycocotools' pixels, also where it leaves the frame") {
  const Patch patch = decode_segmentation(read_json(fixture("coco/masks.json"))["polygon"], kFrame);
  CHECK(pixels_unlike(patch, fixture("coco/polygon.png")) == 0);
}

TEST_CASE("COCO is found in the arrangements that tools export") {
  const auto [file, image] =
      GENERATE(std::pair{"annotations/instances_train2017.json", "train2017/a.png"},
               std::pair{"annotations.json", "images/a.png"}, std::pair{"annotations/train.json", "images/train/a.png"},
               std::pair{"train/_annotations.coco.json", "train/a.png"}, std::pair{"labels.JSON", "data/a.png"});
  CAPTURE(file);
  const Scratch folder;
  json coco = small_coco();
  if (GENERATE(false, true)) {
    coco["images"][0] = {{"id", "7"}, {"file_name", R"(C:\exports\a.png)"}};
    coco["annotations"][0]["image_id"] = 7.0;
    coco["annotations"][2]["iscrowd"] = true;
  }
  write_file(made(folder / file), "\xef\xbb\xbf" + coco.dump(2));
  write_file(folder / "notes.json", "{}");
  write_png(made(folder / image), Image(50, 70));
  for (const fs::path& path : {folder.path(), folder / file}) {
    const Frame frame = first_frame(path);
    CHECK(frame.image.bounds() == kFrame);
    CHECK(frame.annotation_ids == std::vector<std::uint16_t>{24000, 5000, label::kPerson});
    CHECK(count_people(frame) == 1);
    CHECK(frame.region(24000)->area == 400);
    CHECK(frame.region(label::kPerson)->box == Box{40, 0, 2, 70});
  }
}

TEST_CASE("a panoptic file's scenery is no object") {
  const Scratch folder;
  json coco = small_coco();
  coco["categories"][1].update(
      GENERATE(json{{"isthing", 0}}, json{{"supercategory", "ground"}}, json{{"name", "Side_walks"}}));
  write_file(folder / "coco.json", coco.dump());
  CHECK(first_frame(folder.path()).annotation_ids == std::vector<std::uint16_t>{24000, 0, label::kPerson});
}

TEST_CASE("a wrong COCO file is refused with its cause") {
  const auto [pointer, value, cause] = GENERATE(table<std::string, std::string, std::string>({
      {"/images/0/width", "25", "is 50x70 (after any EXIF turn), but"},
      {"/images/0/width", "1e9", "outside the limit"},
      {"/images/0/width", R"("25")", "says 25x70"},
      {"/images/0/width", R"("wide")", "write its width and height in pixels"},
      {"/images/1", R"({"id": 7, "file_name": "a.png"})", "two images have the id 7"},
      {"/images/1", R"({"id": 8, "file_name": "0.png"})", "0.png is missing"},
      {"/annotations/0/image_id", "9", "is for the image 9"},
      {"/annotations/0/category_id", "9", "has the category 9"},
      {"/annotations/0/segmentation", "[[1, 2, 3]]", "odd number"},
      {"/annotations/0/segmentation", R"("mask.png")", "is neither"},
      {"/annotations/2/segmentation/size", "[50, 70]", "its mask's size is [50,70]"},
      {"/annotations/2/segmentation/counts", "[2800, 999]", "go past the image"},
      {"/annotations/2/segmentation/counts", "[2800]", "cover 2800 of"},
      {"/annotations/2/segmentation/counts", R"("oooooooooooo")", "garbled"},
      {"/annotations", R"([{"image_id": 7, "category_id": 3, "bbox": [1, 2, 3, 4]}])", "boxes but no"},
      {"/categories/0/name", R"("walker")", "no category is called"},
      {"/annotations", "5", "is not a COCO file"},
  }));
  const Scratch folder;
  json coco = small_coco();
  coco[json::json_pointer(pointer)] = json::parse(value);
  write_file(folder / "coco.json", coco.dump());
  write_png(folder / "a.png", Image(50, 70));
  CHECK_THROWS_WITH(first_frame(folder.path()), says(cause) && says("coco.json"));
}

TEST_CASE("two COCO files for one split are not chosen between, and a cut-off one is named") {
  const Scratch folder;
  for (const char* name : {"a.json", "b.json"}) write_file(folder / name, small_coco().dump());
  CHECK_THROWS_WITH(Dataset::open(folder.path()), says("both annotate the train split"));
  cut_off(folder / "a.json");
  CHECK_THROWS_WITH(Dataset::open(folder.path()), says("a.json is not valid JSON"));
}

}  // namespace pmc::test
