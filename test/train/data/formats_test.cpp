// YOLO, labelme and VOC, and folders that can be read in more than one way.
#include "pmc/kernels/format.hpp"
#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/data/check.hpp"
#include "pmc/train/data/coco.hpp"

namespace pmc::test {
namespace {

constexpr Box kSmallFrame{0, 0, 40, 20};

/// Writes small files. No two images are alike.
struct Files {
  void image(const fs::path& name) {
    write_png(made(folder / name), Image(kSmallFrame.width, kSmallFrame.height, {++shade}));
  }
  void text(const fs::path& name, const std::string& content) const { write_file(made(folder / name), content); }
  void coco(const fs::path& name, const std::vector<std::string>& images) const {
    json content{{"categories", {{{"id", 1}, {"name", "person"}}}}, {"annotations", json::array()}};
    for (const std::string& file : images) content["images"].push_back({{"id", file}, {"file_name", file}});
    text(name, content.dump());
  }

  Dataset open() const { return Dataset::open(folder.path(), options); }
  json first_rows() const { return coco_content(open().frames(Split::train).front(), kSmallFrame)["annotations"]; }
  std::string faults() const { return joined(check_dataset(open(), {}, 1).faults, "\n"); }
  std::string notes() const {
    const Dataset dataset = open();
    return joined(dataset.notes(), "\n");
  }
  fs::path first_image(Split split) const {
    const Dataset dataset = open();
    REQUIRE(dataset.has(split));
    return dataset.frames(split).front().image.lexically_relative(folder.path());
  }

  Scratch folder;
  DatasetOptions options;
  std::uint8_t shade = 0;
};

std::string voc(const std::string& image,
                const std::string& box = "<xmin>3</xmin><ymin> 0 </ymin><xmax>12.0</xmax><ymax>20</ymax>") {
  return "<annotation verified='yes'><filename>" + image +
         "</filename><size><width>0</width><height>0</height></size>" +
         "<object><name>person</name><difficult>1</difficult><part><name>head</name></part><bndbox>" + box +
         "</bndbox></object></annotation>";
}

}  // namespace

TEST_CASE_METHOD(Files, "YOLO's polygons and boxes are read, however data.yaml points to them") {
  text("data.yaml",
       GENERATE("names: [car, person]\ntrain: images/a\nval: images/b\n",
                "path: /on/another/machine\nnames: {1: person, 0: car}\ntrain: ['../images/a']\nval: ../images/b\n",
                "path: images\nnames:\n- car\n- person\ntrain: ../list.txt\nval: b\ntest:\n"));
  text("list.txt", "./images/a/1.v2.png\r\n");
  for (const char* name : {"images/a/1.v2.png", "images/b/1.png", "images/b/empty.png"}) image(name);
  text("labels/a/1.v2.txt",
       "\xef\xbb\xbf"
       "1 .1 .1 .2 .1 .3 .1 .3 .9 .1 .9\r\n\r\n0.0\t0.75 0.5 2.5e-1 0.5");
  text("labels/b/1.txt", "1 0.5 0.5 0.1 0.5\n");
  CHECK(open().description() == "YOLO, 1 training and 2 validation frames, no label maps");
  CHECK_THAT(notes(), says("1 images have no label file"));
  const Frame frame = first_frame(folder.path());
  CHECK((frame.region(24000)->box == Box{4, 2, 8, 16} && frame.region(24000)->area == 128));
  CHECK(first_rows()[1] == json{{"category_id", 1}, {"bbox", {25, 5, 10, 10}}});
  const DataReport report = check_dataset(open(), {}, 1);
  CHECK((report.splits.at(1).persons == 1 && report.splits[1].without_mask == 1));
}

TEST_CASE_METHOD(Files, "a wrong YOLO data set is refused with its cause") {
  options.images_suffice = true;
  text("data.yaml", "names: [person]\ntrain: images\n");
  image("images/a.png");
  text("labels/a.txt", "");
  SECTION("in a label file") {
    const auto [name, line, cause] = GENERATE(table<std::string, std::string, std::string>({
        {"a", "1 .5 .5 .1 .1", "its class is 1"},
        {"a", "0 20 10 4 8", "are not shares"},
        {"a", "0 .5 .5 .1 .1 .9", "has 5 coordinates"},
        {"a", "0 0,5 0,5 0,1 0,1", "other than numbers"},
        {"b", "0 .5 .5 .1 .1", "has no image"},
    }));
    text("labels/" + name + ".txt", line);
    CHECK_THAT(faults(), says(name + ".txt") && says(cause));
  }
  SECTION("in its description") {
    const auto [yaml, cause] = GENERATE(table<std::string, std::string>({
        {"names: {1: person}\ntrain: images", "lacks the class 0"},
        {"names: [person]\ntrain: elsewhere", "elsewhere does not exist"},
        {"names: [person]\ntrain: images\nkpt_shape: [17, 3]", "key points"},
        {"names: [person\ntrain: images", "is not a YOLO data.yaml"},
    }));
    text("data.yaml", yaml);
    CHECK_THROWS_WITH(open(), says("data.yaml") && says(cause));
  }
  SECTION("past the limit") {
    fs::resize_file(folder / "labels/a.txt", std::uintmax_t{17} << 20U);
    CHECK_THROWS_WITH(open(), says("a.txt is over the limit of 16 MiB"));
  }
}

TEST_CASE_METHOD(Files, "labelme's shapes are objects, by their label and group") {
  image("frames/a.png");
  text("json/a.json", R"({"imagePath": "..\\frames\\a.png", "imageWidth": 40, "imageHeight": 20, "shapes": [
      {"label": "person", "group_id": 1, "points": [[2, 2], [6, 2], [6, 8], [2, 8]]},
      {"label": "bag", "group_id": 1, "shape_type": "rectangle", "points": [[30, 9], [20, 4]]},
      {"label": "person", "group_id": 1, "shape_type": "polygon", "points": [[2, 10], [6, 10], [6, 18], [2, 18]]},
      {"label": "nose", "group_id": null, "shape_type": "point", "points": [[4, 4]]},
      {"label": "__ignore__", "shape_type": "circle", "points": [[35, 15], [35, 18]]}]})");
  const Frame frame = first_frame(folder.path());
  CHECK((count_people(frame) == 1 && frame.region(24000)->area == 56));
  const json rows = first_rows();
  REQUIRE(rows.size() == 3);
  CHECK(rows[1] == json{{"category_id", 2}, {"bbox", {20, 4, 10, 5}}});
  CHECK((rows[2]["iscrowd"] == 1 && rows[2]["bbox"] == json{32, 12, 6, 6}));
  CHECK_THAT(notes(), says("1 points and lines"));

  image("json/a.png");
  CHECK_THAT(faults(), says("a.json lies beside"));
  cut_off(folder / "json/a.json");
  CHECK_THAT(faults(), says("a.json is not valid JSON"));
}

TEST_CASE_METHOD(Files, "VOC's boxes count from 1, and its lists hold frames out") {
  for (const std::string name : {"a", "b", "c"}) {
    image("JPEGImages/" + name + ".png");
    text("Annotations/" + name + ".xml", voc(name + ".txt"));
  }
  text("ImageSets/Main/val.txt", "b\r\n");
  text("ImageSets/Main/test.txt", "c\n");
  CHECK_THROWS_WITH(open(), says("boxes but no masks"));
  options.images_suffice = true;
  CHECK(open().description() == "Pascal VOC, 1 training and 1 validation frames, no label maps");
  CHECK(first_image(Split::val) == "JPEGImages/b.png");
  CHECK(first_rows() == json::array({{{"category_id", 1}, {"bbox", {2, 0, 10, 20}}, {"difficult", 1}}}));

  const auto [content, cause] = GENERATE(table<std::string, std::string>({
      {voc("b.png"), "may annotate"},
      {voc("a.png", "<xmin>3</xmin>"), "<xmax> is missing"},
      {voc("a.png").substr(0, 150), "is not valid XML"},
  }));
  text("Annotations/a.xml", content);
  CHECK_THAT(faults(), says("a.xml") && says(cause));
}

TEST_CASE_METHOD(Files, "annotations in two formats are not chosen between") {
  image("images/a.png");
  write_png(made(folder / "masks/a.png"), LabelMap(kSmallFrame.width, kSmallFrame.height));
  coco("result.json", {"a.png"});
  CHECK_THROWS_WITH(open(), says("--format folders for") && says("--format coco for"));
  options = {.format = "coco", .images = folder / "images"};
  CHECK(open().is_coco());
  CHECK_THAT(notes(), says("masks/a.png"));
}

TEST_CASE_METHOD(Files, "a format that is not read is named, and is not taken for bare images") {
  const auto [name, content, mend] = GENERATE(table<std::string, std::string, std::string>({
      {"job.xml", "<annotations><version/></annotations>", "COCO 1.0"},
      {"obj.names", "person", "data.yaml"},
      {"label_2/a.txt", "Pedestrian 0", "KITTI"},
  }));
  image("a.png");
  text(name, content);
  options.images_suffice = true;
  CHECK_THROWS_WITH(open(), says(name) && says(mend));
  options.format = "images";
  CHECK(open().has(Split::train));
}

TEST_CASE_METHOD(Files, "a COCO file meets its own images") {
  coco("annotations/train.json", {"1.png", "2.png"});
  for (const char* name : {"train/1.png", "train/2.png"}) image(name);
  SECTION("not another split's, when one is missing") {
    coco("annotations/val.json", {"1.png", "2.png"});
    CHECK_THROWS_WITH(open(), says("both splits' annotations lead to"));
    image("valid/2.png");
    CHECK_THAT(faults(), says("valid/1.png is missing"));
  }
  SECTION("unless the splits were drawn from one folder") {
    coco("annotations/val.json", {"3.png"});
    image("train/3.png");
    CHECK(first_image(Split::val) == "train/3.png");
  }
  SECTION("not those of a second folder") {
    for (const char* name : {"train_overlays/1.png", "train_overlays/2.png"}) image(name);
    CHECK_THROWS_WITH(open(), says("train_overlays") && says("--images"));
    options.images = folder / "train";
    CHECK(first_image(Split::train) == "train/1.png");
  }
  SECTION("not another sequence's") {
    coco("annotations/train.json", {"day/1.png", "night/1.png"});
    CHECK_THROWS_WITH(open(), says("cannot be both"));
  }
  SECTION("and one that it does not list is named") {
    image("train/forgotten.png");
    CHECK_THAT(notes(), says("train/forgotten.png"));
  }
}

TEST_CASE_METHOD(Files, "a map of another city is a fault") {
  image("leftImg8bit/train/ulm/1_leftImg8bit.png");
  write_png(made(folder / "gtFine/train/jena/1_gtFine_instanceIds.png"),
            InstanceMap(kSmallFrame.width, kSmallFrame.height));
  CHECK_THAT(faults(), says("lie in different sequences"));
}

TEST_CASE_METHOD(Files, "an image that is in both splits is not trained on") {
  for (const char* name : {"a.png", "b.png", "c.png"}) image(name);
  fs::copy(folder / "b.png", folder / "copy.png");
  coco("train.json", {"a.png", "b.png", "c.png"});
  coco("val.json", {"a.png", "copy.png"});
  CHECK(open().description() == "COCO, 1 training and 2 validation frames, no label maps");
  CHECK(first_image(Split::train) == "c.png");
  CHECK_THAT(notes(), says("2 training images"));
  coco("val.json", {"a.png", "b.png", "c.png"});
  CHECK_FALSE(open().has(Split::val));
}

}  // namespace pmc::test
