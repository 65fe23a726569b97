#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/data/splits.hpp"

namespace pmc::test {
namespace {

struct Names {
  std::string image, labels, instances;
};

void write_frame(const fs::path& root, const Names& names, const Frame& frame) {
  write_png(made(root / names.image), frame.image);
  if (!names.labels.empty()) write_png(made(root / names.labels), frame.labels);
  write_png(made(root / names.instances), frame.instances);
}

LabelMap train_ids(const Frame& frame) {
  return convert_pixels<std::uint8_t>(frame.labels, [](int id) { return kLabelClasses[id].train_id; });
}

}  // namespace

TEST_CASE("every arrangement of Cityscapes gives the same frame") {
  const Names names = GENERATE(
      Names{"leftImg8bit/train/ulm/u_leftImg8bit.png", "gtFine/train/ulm/u_gtFine_labelIds.png",
            "gtFine/train/ulm/u_gtFine_instanceIds.png"},
      Names{"leftImg8bit/train/ulm/u_leftImg8bit.png", "gtFine/train/u_gtFine_labelIds.png",
            "gtFine/train/u_gtFine_instanceIds.png"},
      Names{"leftImg8bit_trainvaltest/leftImg8bit/train/u_leftImg8bit.png", "",
            "gtFine_trainvaltest/gtFine/train/u_gtFine_instanceIds.png"},
      Names{"train_img/u_leftImg8bit.png", "train_label/u_gtFine_labelIds.png", "train_inst/u_gtFine_instanceIds.png"},
      Names{"train_img/Köln 1.PNG", "train_label/Köln 1.png", "train_inst/Köln 1.Png"});
  CAPTURE(names.instances);
  const Scratch folder;
  const Frame frame = small_street();
  write_frame(folder.path(), names, frame);
  const fs::path images = (folder / names.image).parent_path();
  for (const char* stray : {".DS_Store", "._u_leftImg8bit.png", "Thumbs.db", "__MACOSX/u.png"}) {
    write_file(made(images / stray), "stray");
  }
  fs::create_directory_symlink(".", images / "circle");

  const Dataset dataset = Dataset::open(folder.path());
  CHECK_THAT(dataset.description(), says("Cityscapes"));
  CHECK(dataset.has_labels());
  REQUIRE(dataset.frames(Split::train).size() == 1);
  const Frame read = dataset.read(dataset.frames(Split::train).front());
  CHECK((read.image == frame.image && read.labels == frame.labels && read.instances == frame.instances));
}

TEST_CASE("a frame in a deep folder is found or refused, and never passed over") {
  const Scratch folder;
  const auto bury_frame = [&](int depth) {
    std::string file = "/u.png";
    for (int level = 0; level < depth; ++level) file.insert(0, "/d");
    write_frame(folder.path(), {"train_img" + file, "train_label" + file, "train_inst" + file}, small_street());
  };
  bury_frame(12);
  CHECK(Dataset::open(folder.path()).frames(Split::train).size() == 1);
  bury_frame(40);
  CHECK_THROWS_WITH(Dataset::open(folder.path()), says("folders may be nested 32 deep"));
}

TEST_CASE("links are followed, and the test split is left out with a note") {
  const Scratch folder;
  write_demo_dataset(folder / "real", {.train_frames = 2, .val_frames = 1, .width = 64, .height = 32});
  fs::copy(folder / "real/gtFine/val", folder / "real/gtFine/test", fs::copy_options::recursive);
  for (const char* part : {"leftImg8bit", "gtFine"})
    fs::create_directory_symlink(folder / "real" / part, made(folder / "linked" / part));
  const Dataset dataset = Dataset::open(folder / "linked");
  CHECK(dataset.description() == "Cityscapes, 2 training and 1 validation frames");
  REQUIRE(dataset.notes().size() == 1);
  CHECK_THAT(dataset.notes().front(), says("test"));
}

TEST_CASE("what is held out is known by its name, however that is spelt") {
  for (const char* path :
       {"valset", "ValImages", "eval", "minival2014.json", "day/VAL_2", "train_test_split/val", "train/valid"}) {
    CAPTURE(path);
    CHECK(split_in(path).split == Split::val);
  }
  for (const char* path : {"TestImages", "testset/train_station", "holdout", "train_extra"}) {
    CAPTURE(path);
    CHECK(!split_in(path).split);
  }
  for (const char* path : {"valley", "latest", "Valencia", "trainval.json", "train_val", "train/test_track"}) {
    CAPTURE(path);
    CHECK(split_in(path).split == Split::train);
  }
}

TEST_CASE("a folder of masks has people and no labels") {
  const Scratch folder;
  const Frame frame = small_street();
  const fs::path mask = made(folder / "PedMasks/a_mask.png");
  write_png(made(folder / "PNGImages/a.png"), frame.image);

  SECTION("numbered") {
    write_png(mask, people_mask(frame));
    CHECK(count_people(first_frame(folder.path())) == 5);
    CHECK_FALSE(Dataset::open(folder.path()).has_labels());
  }
  SECTION("coloured") {
    write_png(mask, convert_pixels<Rgb>(people_mask(frame), [](std::uint8_t number) { return Rgb{0, number, 0}; }));
    CHECK(count_people(first_frame(folder.path())) == 5);
  }
  SECTION("0 and 255 is one person") {
    write_png(mask, convert_pixels<std::uint8_t>(frame.instances, [](int id) { return id == 24002 ? 255 : 0; }));
    CHECK(count_people(first_frame(folder.path())) == 1);
  }
  SECTION("all people in one value are a class") {
    write_png(mask, convert_pixels<std::uint8_t>(frame.instances, is_person));
    CHECK_THROWS_WITH(first_frame(folder.path()), says("a_mask.png does not hold instances"));
  }
  SECTION("so is a label map") {
    write_png(mask, frame.labels);
    CHECK_THROWS_WITH(first_frame(folder.path()), says("a_mask.png does not hold instances"));
  }
}

TEST_CASE("train ids and colours are read when asked for, and never guessed") {
  const Scratch folder;
  const Frame frame = small_street();
  write_frame(folder.path(), {"train_img/a.png", "train_label/a.png", "train_inst/a.png"}, frame);
  const std::string mapping = GENERATE("train-ids", "colours");
  if (mapping == "colours") {
    write_png(folder / "train_label/a.png",
              convert_pixels<Rgb>(frame.labels, [](int id) { return kLabelClasses[id].colour; }));
  } else {
    write_png(folder / "train_label/a.png", train_ids(frame));
  }
  CHECK_THROWS_WITH(first_frame(folder.path()), says("--labels " + mapping));
  const Frame read = first_frame(folder.path(), {.label_mapping = mapping});
  CHECK((read.labels == frame.labels && read.instances == frame.instances));
}

TEST_CASE("a simulator's labels are read through a mapping file") {
  const Scratch folder;
  const Frame frame = small_street();
  write_png(made(folder / "rgb/1.png"), frame.image);
  write_png(made(folder / "semantic/1.png"), train_ids(frame));
  write_png(made(folder / "instance/1.png"), people_mask(frame));
  CHECK_THROWS_WITH(Dataset::open(folder.path()), says("nothing says what their values mean"));

  const auto read_with = [&](const std::string& mapping) {
    write_file(folder / "label_mapping.json", mapping);
    return first_frame(folder.path());
  };
  const Frame read = read_with(R"({"labels": {"0": "Road", "11": "person"}, "other": "unlabeled"})");
  CHECK(count_people(read) == 5);
  CHECK(read.labels == convert_pixels<std::uint8_t>(frame.labels, [](int id) {
          return id == label::kRoad || id == label::kPerson ? id : label::kUnlabeled;
        }));
  CHECK_THROWS_WITH(read_with(R"({"labels": {"0": "road"}})"), says("which the mapping"));
  CHECK_THROWS_WITH(read_with(R"({"labels": {"0": "street"}})"), says("\"street\" is not a Cityscapes class"));
  CHECK_THROWS_WITH(read_with(R"({"labels": {"0": "road", "#ff0000": "car"}})"), says("mixes numbers and colours"));
  CHECK_THROWS_WITH(read_with(R"({"0": "road"})"), says("needs \"labels\""));
}

TEST_CASE("bare images are a data set only where images suffice") {
  const Scratch folder;
  fs::copy(fixture("jpeg/turn-6.jpg"), folder / "A photo.JPG");
  CHECK_THROWS_WITH(Dataset::open(folder.path()), says("holds no data set"));
  CHECK(first_frame(folder.path(), {.images_suffice = true}).bounds() == Box{0, 0, 8, 16});
}

}  // namespace pmc::test
