// pmc_augment, as a user runs it.
#include <map>
#include <set>
#include <sstream>

#include "pmc/engine/device_choice.hpp"
#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/augment/augmenter.hpp"
#include "pmc/train/data/citypersons.hpp"
#include "pmc/train/data/cityscapes_files.hpp"
#include "pmc/train/data/coco_mask.hpp"
#include "pmc/train/data/crops.hpp"
#include "pmc/train/image/read.hpp"
#include "pmc/train/image/resize.hpp"
#include "pmc/train/json.hpp"
#include "pmc/train/sample/painter.hpp"

namespace pmc::test {
namespace {

using Words = std::vector<std::string>;

constexpr int kSources = 6;

void write_streets(const fs::path& folder, std::uint64_t seed = 0) {
  write_demo_dataset(folder, {.train_frames = kSources, .val_frames = 2, .seed = seed, .width = 256, .height = 128});
}

/// A cascade of 32 and 64 pixels that has taken a few steps.
fs::path tiny_model() {
  static const Scratch folder;
  if (!fs::exists(folder / "run")) {
    write_streets(folder / "data");
    const Outcome outcome =
        run({"pmc_train", "--data", folder / "data", "--out", folder / "run", "--cache", folder / "cache", "--device",
             "cpu", "--preset", "demo", "--set", "sizes=[32,64]", "width=8", "max_width=8", "epochs=[1]"});
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
  }
  return folder / "run";
}

std::map<fs::path, std::string> all_files(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_directory()) files[entry.path().lexically_relative(folder)] = contents(entry);
  }
  return files;
}

Box as_box(const json& numbers) { return {numbers[0], numbers[1], numbers[2], numbers[3]}; }

std::vector<json> rows_of(const json& coco, std::size_t image) {
  std::vector<json> rows;
  std::copy_if(coco["annotations"].begin(), coco["annotations"].end(), std::back_inserter(rows),
               [&](const json& row) { return row["image_id"] == image; });
  return rows;
}

struct Job {
  Job() { write_streets(data); }

  Outcome attempt(Words options = {}) const {
    options.insert(options.begin(),
                   {"pmc_augment", "--model", tiny_model(), "--data", data, "--out", out, "--device", "cpu", "--json"});
    if (std::ranges::count(options, "--heights") == 0) options.insert(options.end(), {"--heights", "20", "64"});
    return run(options);
  }

  /// Returns the manifest.
  std::vector<json> augment(const Words& options = {}) {
    last = attempt(options);
    INFO(last.err);
    REQUIRE(last.status == 0);
    std::vector<json> rows;
    std::istringstream lines(contents(out / "manifest.jsonl"));
    for (std::string line; std::getline(lines, line);) rows.push_back(json::parse(line));
    return rows;
  }

  void refuses(const Words& options, const std::string& cause) const {
    const Outcome outcome = attempt(options);
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, says(cause));
  }

  Frame made_frame(const json& row) const {
    Frame frame{read_image(out / row["image"]),
                convert_pixels<std::uint8_t>(read_png_map(out / row["labels"]).numbers, std::identity{}),
                read_png_map(out / row["instances"]).numbers};
    frame.regions = find_regions(frame.instances);
    return frame;
  }

  Frame source_frame(const json& row) const {
    const Dataset dataset = Dataset::open(data, {.images_suffice = true});
    const auto sources = dataset.frames(Split::train);
    const auto source = std::ranges::find(sources, data / row["source"], &FrameSource::image);
    REQUIRE(source != sources.end());
    return dataset.read(*source);
  }

  /// Rewrites the training frames, and makes them the data set.
  void convert(const std::function<void(const fs::path&, const std::string& name, const Frame&)>& write) {
    const Dataset dataset = Dataset::open(data);
    data = folder / "converted";
    for (const FrameSource& source : dataset.frames(Split::train)) write(data, source.name, dataset.read(source));
  }

  Scratch folder;
  fs::path data = folder / "Straße 1", out = folder / "out";
  Outcome last;
};

}  // namespace

TEST_CASE("only the new people's visible pixels change, and the input not at all") {
  Job job;
  const auto input = all_files(job.data);
  const std::vector<json> manifest = job.augment({"--frames", "12", "--people", "2", "3"});
  CHECK(all_files(job.data) == input);
  REQUIRE(manifest.size() == 12);
  std::set<std::string> sources;
  std::set<int> stages;
  for (const json& row : manifest) {
    sources.insert(row["source"].get<std::string>());
    const Frame after = job.made_frame(row);
    Frame expected = job.source_frame(row);
    CHECK(after.image != expected.image);
    CHECK((row["people"].size() == 2 || row["people"].size() == 3));
    for (const json& person : row["people"]) {
      const Region* const region = after.region(person["instance_id"]);
      REQUIRE((region != nullptr && expected.region(region->id) == nullptr && is_person(region->id)));
      const Box full = as_box(person["full_box"]);
      CHECK(region->box == as_box(person["mask_box"]));
      CHECK(intersection(full, region->box) == as_box(person["visible_box"]));
      CHECK(person["stage"] == (full.height <= 32 ? 1 : 2));
      stages.insert(person["stage"].get<int>());
      patch_of(after.instances, *region).for_each_pixel([&](int x, int y) {
        expected.image.at(x, y) = after.image.at(x, y);
        expected.labels.at(x, y) = label::kPerson;
        expected.instances.at(x, y) = region->id;
      });
    }
    CHECK((after.image == expected.image && after.labels == expected.labels && after.instances == expected.instances));
  }
  CHECK(sources.size() == kSources);
  CHECK(stages.size() == 2);

  const Outcome check = run({"pmc_data", "check", job.out, "--json", "--sheet", job.folder / "sheet.png"});
  CHECK(check.status == 0);
  CHECK(json::parse(check.out)["train"]["persons"] == 12 * 5 + json::parse(job.last.out)["people"].get<int>());
}

TEST_CASE(
    "the last person is what the model paints from the training crop of the new frame, with the manifest's code") {
  Job job;
  const ChosenDevice cpu = choose_device({.device = "cpu"});
  for (const json& row : job.augment({"--people", "3", "--heights", "20", "80"})) {
    const json& person = row["people"].back();
    Painter painter(*cpu.device, open_models(tiny_model()).at(person["stage"].get<int>() - 1));
    const Frame made = job.made_frame(row), source = job.source_frame(row);
    const std::uint16_t id = person["instance_id"];
    const Patch body = patch_of(made.instances, *made.region(id));
    Frame frame = made;
    body.for_each_pixel([&](int x, int y) { frame.image.at(x, y) = source.image.at(x, y); });
    const Box window = crop_window(body.box, std::max(body.box.height, painter.size()), frame.bounds());
    const std::vector<CropPixel> crop = cut_crop(frame, window, id, painter.size());
    const Image painted = resize(painter.paint({{{crop, person["code"]}}}).front(), window.width, window.height);
    body.for_each_pixel([&](int x, int y) { frame.image.at(x, y) = painted.at(x - window.x, y - window.y); });
    CHECK(frame.image == made.image);
  }
}

TEST_CASE("the library makes the program's frames in memory") {
  Job job;
  const auto device = make_cpu_device(1);
  const PlacementModel placement(Dataset::open(job.data), {.height = {20, 64}});
  Augmenter augmenter(*device, load_stages(*device, open_models(tiny_model()), {20, 64}), placement, 5);
  const std::vector<json> rows = job.augment({"--seed", "5"});
  REQUIRE(json::parse(job.last.out)["without_room"] == 0);
  for (std::size_t attempt = 0; attempt < rows.size(); ++attempt) {
    Frame frame = job.source_frame(rows[attempt]);
    const std::vector<NewPerson> people = augmenter.augment(frame, attempt);
    const Frame made = job.made_frame(rows[attempt]);
    REQUIRE(people.size() == rows[attempt]["people"].size());
    CHECK((frame.image == made.image && frame.labels == made.labels && frame.instances == made.instances));
    CHECK(frame.region(people.back().box.instance)->area == people.back().visible.area());
  }
}

TEST_CASE("the COCO and YOLO files hold every object of the maps") {
  Job job;
  const std::vector<json> manifest = job.augment();
  const json fresh = read_json(job.out / "annotations/new.json"),
             merged = read_json(job.out / "annotations/merged.json");
  const json original = read_json(job.out / "annotations/original.json");
  REQUIRE((fresh["images"].size() == kSources && merged["images"].size() == 2 * kSources));
  CHECK(merged["annotations"].size() == fresh["annotations"].size() + original["annotations"].size());
  for (std::size_t at = 0; at < merged["annotations"].size(); ++at) CHECK(merged["annotations"][at]["id"] == at + 1);
  for (const json& image : merged["images"]) CHECK(fs::exists(job.out / image["file_name"]));

  for (std::size_t at = 0; at < manifest.size(); ++at) {
    Frame frame = job.made_frame(manifest[at]);
    std::erase_if(frame.regions, [](const Region& region) { return !is_instance(region.id); });
    const std::vector<json> rows = rows_of(fresh, at + 1);
    const std::string name = frame_name(manifest[at]["image"]);
    CHECK(read_image(job.out / "yolo/images/new" / (name + ".png")) == frame.image);
    std::istringstream yolo(contents(job.out / "yolo/labels/new" / (name + ".txt")));
    REQUIRE(rows.size() == frame.regions.size());
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const auto& [id, box, area] = frame.regions[index];
      const json& row = rows[index];
      CHECK((as_box(row["bbox"]) == box && row["area"] == area && row["iscrowd"] == 0 && !row.contains("ignore")));
      CHECK(decode_segmentation(row["segmentation"], frame.bounds()).mask ==
            patch_of(frame.instances, frame.regions[index]).mask);
      std::size_t place = 0;
      std::array<double, 4> numbers{};
      yolo >> place >> numbers[0] >> numbers[1] >> numbers[2] >> numbers[3];
      CHECK(fresh["categories"][place] == json{{"id", row["category_id"]}, {"name", kLabelClasses[label_of(id)].name}});
      CHECK(numbers[0] * 256 == Approx(box.x + box.width / 2.0).margin(0.01));
      CHECK(numbers[3] * 128 == Approx(box.height).margin(0.01));
    }
  }
}

TEST_CASE("the validation frames' own boxes miss nobody, and their heights are predicted") {
  Job job;
  job.augment({"--frames", "1"});
  const fs::path val = job.out / "annotations/val.json";
  json detections = read_json(val)["annotations"];
  for (json& row : detections) row["score"] = 1;
  write_file(job.folder / "found.json", detections.dump());
  CHECK(json::parse(run({"pmc_eval", "miss-rate", "--truth", val, "--detections", job.folder / "found.json", "--json"})
                        .out)["all"] == 0);
  CHECK(json::parse(run({"pmc_eval", "heights", "--data", job.data, "--json"}).out)["error"] < 10);
}

TEST_CASE("CityPersons' boxes are carried over, and shrink where someone new hides them") {
  Job job;
  const PersonBox poster{PersonKind::ignore, 0, {3, 3, 9, 9}, {3, 3, 9, 9}};
  const auto boxes_of = [&](const Frame& frame) {
    std::vector<PersonBox> boxes{poster};
    for (const Region& region : frame.regions) {
      if (is_person(region.id)) boxes.push_back({PersonKind::pedestrian, region.id, region.box, region.box});
    }
    return boxes;
  };
  job.convert([&](const fs::path& root, const std::string& name, const Frame& frame) {
    const CityscapesFiles files(Split::train, "town", name);
    files.write(root, frame);
    write_citypersons_json(made(root / files.boxes), frame.bounds(), boxes_of(frame));
  });
  const std::vector<json> manifest = job.augment({"--people", "4", "6", "--heights", "40", "75"});
  const json coco = read_json(job.out / "annotations/new.json");
  int hidden = 0;
  for (std::size_t at = 0; at < manifest.size(); ++at) {
    const Frame after = job.made_frame(manifest[at]);
    const std::vector<PersonBox> before = boxes_of(job.source_frame(manifest[at]));
    const json objects = read_json(job.out / manifest[at]["boxes"])["objects"];
    const std::vector<json> rows = rows_of(coco, at + 1);
    REQUIRE((objects.size() == before.size() + manifest[at]["people"].size() && rows.size() == objects.size()));
    CHECK((rows[0]["iscrowd"] == 1 && objects[0]["label"] == "ignore" && objects[0]["bbox"] == json{4, 4, 9, 9}));
    for (std::size_t index = 1; index < before.size(); ++index) {
      CHECK(as_box(objects[index]["bbox"]) == before[index].full.moved(1, 1));
      CHECK(as_box(objects[index]["bboxVis"]) == after.region(before[index].instance)->box.moved(1, 1));
      hidden += rows[index]["vis_ratio"] < 1;
      CHECK(decode_segmentation(rows[index]["segmentation"], after.bounds()).box ==
            after.region(before[index].instance)->box);
      CHECK(!rows[index].contains("synthetic"));
    }
    CHECK(as_box(rows.back()["bbox"]) == as_box(manifest[at]["people"].back()["full_box"]).moved(1, 1));
  }
  CHECK(hidden > 0);
  CHECK(coco["annotations"].back()["synthetic"] == true);
  CHECK(json::parse(job.last.out)["not_in_yolo"] == kSources);
}

TEST_CASE("a COCO data set keeps its categories and fields, and its masks lose what is hidden") {
  Job job;
  json coco{{"categories", {{{"id", 5}, {"name", "sign"}}, {{"id", 9}, {"name", "person"}}}}};
  const json sign{
      {"category_id", 5}, {"bbox", {1.5, 1, 4, 4}}, {"segmentation", {{1.5, 1, 5.5, 1, 5.5, 5}}}, {"text", "stop"}};
  job.convert([&](const fs::path& root, const std::string& name, const Frame& frame) {
    write_png(made(root / "images" / (name + ".png")), frame.image);
    coco["images"].push_back({{"id", name}, {"file_name", name + ".png"}});
    coco["annotations"].emplace_back(sign)["image_id"] = name;
    for (const Region& region : frame.regions) {
      if (!is_person(region.id)) continue;
      coco["annotations"].push_back(
          {{"image_id", name},
           {"category_id", 9},
           {"segmentation", encode_segmentation(patch_of(frame.instances, region), frame.bounds())}});
    }
  });
  write_file(job.data / "coco.json", coco.dump());
  const std::vector<json> manifest = job.augment({"--people", "2", "6", "--heights", "40", "75"});
  CHECK_THAT(job.last.err, says("ground that looks like"));
  const json fresh = read_json(job.out / "annotations/new.json");
  CHECK(fresh["categories"] == coco["categories"]);
  int hidden = 0;
  for (std::size_t at = 0; at < manifest.size(); ++at) {
    const Frame before = job.source_frame(manifest[at]), after = job.made_frame(manifest[at]);
    const std::vector<json> rows = rows_of(fresh, at + 1);
    REQUIRE(rows.size() == 6 + manifest[at]["people"].size());
    for (const auto& [key, value] : sign.items()) CHECK(rows[0][key] == value);
    for (std::size_t index = 1; index < rows.size(); ++index) {
      const Region region = *after.region(24000 + index - 1);
      CHECK((rows[index]["category_id"] == 9 && rows[index]["area"] == region.area &&
             as_box(rows[index]["bbox"]) == region.box));
      CHECK(decode_segmentation(rows[index]["segmentation"], after.bounds()).mask ==
            patch_of(after.instances, region).mask);
      hidden += index < 6 && region.area < before.region(region.id)->area;
    }
  }
  CHECK(hidden > 0);
}

TEST_CASE("new people join the real ones' category, whatever else the two splits list") {
  Job job;
  json train{{"categories", {{{"id", 0}, {"name", "people"}}, {{"id", 1}, {"name", "person"}}}}};
  job.convert([&](const fs::path& root, const std::string& name, const Frame& frame) {
    write_png(made(root / (name + ".png")), frame.image);
    train["images"].push_back({{"id", name}, {"file_name", name + ".png"}});
    for (const Region& region : frame.regions) {
      if (!is_person(region.id)) continue;
      train["annotations"].push_back(
          {{"image_id", name},
           {"category_id", 1},
           {"segmentation", encode_segmentation(patch_of(frame.instances, region), frame.bounds())}});
    }
  });
  write_file(job.data / "train.json", train.dump());
  write_png(job.data / "held.png", Image(64, 64));
  write_file(job.data / "val.json", R"({"images": [{"id": 1, "file_name": "held.png"}],
      "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "Pedestrian"}],
      "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 32, 16]},
                      {"image_id": 1, "category_id": 2, "bbox": [32, 0, 16, 64], "iscrowd": 1}]})");
  job.augment({"--frames", "1"});
  CHECK_THAT(job.last.err, says("1 of them have the shape of one person") && says("held.png"));
  const json fresh = read_json(job.out / "annotations/new.json"), val = read_json(job.out / "annotations/val.json");
  CHECK((fresh["annotations"].back()["category_id"] == 1 && fresh["annotations"].back()["synthetic"] == true));
  CHECK(val["categories"].back() == json{{"id", 2}, {"name", "dog"}});
  CHECK((val["annotations"][0]["category_id"] == 2 && val["annotations"][1]["category_id"] == 1));
  CHECK(contents(job.out / "yolo/labels/val/held.txt") == "2 0.250000 0.125000 0.500000 0.250000\n");

  train["categories"].erase(0);
  write_file(job.data / "train.json", train.dump());
  job.refuses({"--frames", "2"}, "its categories");
}

TEST_CASE("augmenting an augmented set keeps every row, and who is synthetic") {
  Job job;
  if (GENERATE(false, true)) {
    job.convert([](const fs::path& root, const std::string& name, const Frame& frame) {
      write_png(made(root / "images" / (name + ".png")), frame.image);
      write_png(made(root / "masks" / (name + ".png")), people_mask(frame));
    });
  }
  job.augment({"--frames", "4", "--people", "1"});
  const json first = read_json(job.out / "annotations/new.json");
  job.data = std::exchange(job.out, job.folder / "second");
  job.augment({"--frames", "1", "--people", "1"});
  const json second = read_json(job.out / "annotations/original.json");
  CHECK(second["categories"] == first["categories"]);
  CHECK((second["annotations"] == first["annotations"]));
  const json rows = read_json(job.out / "annotations/new.json")["annotations"];
  CHECK(std::count_if(rows.begin(), rows.end(), [](const json& row) { return row.contains("synthetic"); }) == 2);
}

TEST_CASE("a model that takes label maps is tuned on, and paints, people of any height who have none") {
  const Scratch folder;
  LabelMap mask(120, 320);
  fill<std::uint8_t>(mask, {20, 10, 80, 300}, 1);
  write_png(made(folder / "data/images/a.png"), Image(120, 320));
  write_png(made(folder / "data/masks/a.png"), mask);
  const auto run_on_data = [&](Words command) {
    command.insert(command.end(), {"--data", folder / "data", "--cache", folder / "cache", "--device", "cpu"});
    return run(command);
  };
  Words tuning{"pmc_train", "--out", folder / "run", "--init", tiny_model()};
  CHECK_THAT(run_on_data(tuning).err, says("no person is 32 to 256 pixels tall") && says("tall_people=true"));
  tuning.insert(tuning.end(), {"--set", "tall_people=true", "--max-steps", "1"});
  REQUIRE(run_on_data(tuning).status == 0);
  REQUIRE(run_on_data({"pmc_train", "--out", folder / "run"}).status == 0);
  CHECK(open_models(folder / "run").back().config().use_maps);
  CHECK(run_on_data({"pmc_sample", "--model", folder / "run", "--out", folder / "samples"}).status == 0);

  write_file(folder / "samples/sheet-64-001.png", "retouched");
  CHECK_THAT(run_on_data({"pmc_sample", "--model", folder / "run", "--out", folder / "samples"}).err,
             says("has been changed"));
}

TEST_CASE("paths in an annotation file never lead a write outside --out") {
  Job job;
  json coco{{"categories", {{{"id", 1}, {"name", "person"}}}}};
  job.convert([&](const fs::path& root, const std::string& name, const Frame& frame) {
    const fs::path image = made(root / "images" / (name + ".png"));
    write_png(image, frame.image);
    const bool absolute = coco["images"].size() % 2 == 0;
    coco["images"].push_back({{"id", "../../" + name},
                              {"file_name", absolute ? image : "../../../../../../../../.." / image.relative_path()}});
    for (const Region& region : frame.regions) {
      if (!is_person(region.id)) continue;
      coco["annotations"].push_back(
          {{"image_id", "../../" + name},
           {"category_id", 1},
           {"segmentation", encode_segmentation(patch_of(frame.instances, region), frame.bounds())}});
    }
  });
  write_file(job.data / "coco.json", coco.dump());
  const fs::path around = job.out.parent_path();
  const auto before = all_files(around);
  CHECK(!job.augment().empty());
  auto after = all_files(around);
  std::erase_if(after, [&](const auto& file) { return *file.first.begin() == job.out.filename(); });
  CHECK((after == before));
}

TEST_CASE("frames with nobody in them take shapes and heights from another data set") {
  Job job;
  const fs::path teacher = job.data;
  const bool with_labels = GENERATE(false, true);
  job.convert([&](const fs::path& root, const std::string& name, const Frame& frame) {
    write_png(made(root / (with_labels ? "train_img" : "") / (name + ".png")), frame.image);
    if (with_labels) write_png(made(root / "train_label" / (name + ".png")), frame.labels);
  });
  job.refuses({}, "pass --shapes-from");
  const std::vector<json> manifest = job.augment({"--shapes-from", teacher});
  CHECK(manifest.size() == kSources);
  for (const json& row : manifest) CHECK(count_people(job.made_frame(row)) == std::ssize(row["people"]));
}

TEST_CASE("a frame that has lost its instance map is not put to a detector as having nobody") {
  Job job;
  SECTION("to train on") {
    fs::remove(job.data / CityscapesFiles(Split::train, "demo", "demo_000000_000002").instances);
    job.refuses({}, "demo_000000_000002_leftImg8bit.png has no instance map");
    CHECK_FALSE(fs::exists(job.out));
    CHECK(job.augment({"--shapes-from", job.data}).size() == kSources);
  }
  SECTION("to be scored on") {
    fs::remove_all(job.data / "gtFine/val");
    job.augment();
    CHECK_THAT(job.last.err, says("no validation frames"));
    CHECK_FALSE(fs::exists(job.out / "annotations/val.json"));
  }
}

TEST_CASE("boxes without masks are carried over, and nobody is painted into them") {
  Job job;
  const fs::path teacher = job.data;
  json coco{{"categories", {{{"id", 0}, {"name", "car"}}}}};
  const Box car{60, 40, 130, 80};
  job.convert([&](const fs::path& root, const std::string& name, const Frame& frame) {
    write_png(made(root / (name + ".png")), frame.image);
    coco["images"].push_back({{"id", name}, {"file_name", name + ".png"}});
    coco["annotations"].push_back({{"image_id", name}, {"category_id", 0}, {"bbox", {60, 40, 130, 80}}});
  });
  write_file(job.data / "coco.json", coco.dump());
  for (const json& row : job.augment({"--shapes-from", teacher})) {
    CHECK(cut(job.made_frame(row).image, car) == cut(job.source_frame(row).image, car));
  }
  const json fresh = read_json(job.out / "annotations/new.json");
  CHECK(fresh["categories"].back() == json{{"id", 1}, {"name", "person"}});
  const std::vector<json> rows = rows_of(fresh, 1);
  CHECK((as_box(rows.front()["bbox"]) == car && rows.front()["area"] == car.area() && rows.back()["category_id"] == 1));
}

TEST_CASE("the validation split is augmented only when asked for, and never gives shapes") {
  Job job;
  for (const json& row : job.augment({"--split", "val"})) CHECK_THAT(row["source"].get<std::string>(), says("/val/"));
  const json shapes = json::parse(job.last.out)["shapes"];
  job.out = job.folder / "other";
  for (const char* kind : {"leftImg8bit", "gtFine"}) fs::rename(job.data / kind / "val", job.folder / kind);
  job.augment();
  CHECK(json::parse(job.last.out)["shapes"] == shapes);
  job.refuses({"--split", "val"}, "has no val frames");
}

TEST_CASE("a seed gives the same bytes at any thread count, and after any interruption") {
  Job job;
  const Words options{"--frames", "9", "--previews", "4"};
  const std::vector<json> manifest = job.augment({"--frames", "9", "--previews", "4", "--threads", "1"});
  const auto whole = all_files(job.out);
  CHECK(all_files(job.out / "preview").size() == 4);
  job.out = job.folder / "again";

  SECTION("more threads") { job.augment({"--frames", "9", "--previews", "4", "--threads", "5"}); }
  SECTION("lost YOLO files") {
    job.augment(options);
    fs::remove_all(job.out / "yolo");
    job.augment(options);
  }
  SECTION("fewer frames than a stopped run asked for") {
    job.augment({"--frames", "11", "--previews", "4"});
    for (const char* record : {"000001.json", "000002.json"}) REQUIRE(fs::remove(job.out / ".records" / record));
    job.augment(options);
  }
  SECTION("more frames") {
    job.augment({"--frames", "3"});
    job.augment(options);
    CHECK(json::parse(job.last.out)["frames_kept"] == 3);
  }
  SECTION("killed") {
    job.augment(options);
    for (const char* late : {"manifest.jsonl", "annotations", ".records/000001.json"}) fs::remove_all(job.out / late);
    fs::rename(job.out / manifest[5]["image"], job.out / (manifest[5]["image"].get<std::string>() + ".77.partial"));
    job.augment(options);
    CHECK(json::parse(job.last.out)["frames_kept"] == 7);
  }
  SECTION("begun by a release that kept no ledger") {
    job.augment({"--frames", "3"});
    REQUIRE(fs::remove(job.out / ".pmc-files"));
    job.augment(options);
  }
  SECTION("stopped by a damaged image") {
    const fs::path image = job.data / manifest[4]["source"];
    const std::string sound = contents(image);
    cut_off(image);
    job.refuses(options, image.string() + " is damaged");
    write_file(image, sound);
    job.augment(options);
  }
  CHECK((all_files(job.out) == whole));
}

TEST_CASE("a folder that is not this run's is left as it is") {
  Job job;
  job.augment({"--frames", "2"});
  const auto before = all_files(job.folder.path());
  job.refuses({"--seed", "1"}, "its seed is 0 there and 1 here");
  job.refuses({"--frames", "1"}, "holds a run of 2 frames");
  {
    const FolderLock running(job.out, "a test");
    job.refuses({"--frames", "2"}, "another pmc_augment is using");
  }
  fs::create_directory_symlink(job.data, job.folder / "link");
  for (const fs::path& inside : {job.data, job.data / "new/", job.folder / "link/gtFine/new"}) {
    job.out = inside;
    job.refuses({}, "is inside the data set");
  }
  job.out = job.folder.path();
  job.refuses({}, "already holds other data");
  CHECK((all_files(job.folder.path()) == before));

  job.out = job.folder / "out";
  write_streets(job.data, 1);
  job.refuses({"--frames", "2"}, "made from another version of");
}

TEST_CASE("a file called augment.json does not make a folder pmc's") {
  Job job;
  write_file(made(job.out / "augment.json"), GENERATE(R"({"flip": true, "seed": 1})", "not JSON"));
  write_file(made(job.out / "yolo/images/val/mine.png"), "mine");
  const auto before = all_files(job.out);
  job.refuses({}, "already holds other data");
  CHECK((all_files(job.out) == before));
}

TEST_CASE("extending a run keeps what the user added to it, and stops at what they changed") {
  Job job;
  job.augment({"--frames", "1"});
  const std::array added{"yolo/images/val/mine.png", "yolo/labels/original/mine.txt", "film.mkv.2.partial"};
  for (const char* file : added) write_file(job.out / file, "mine");
  job.augment({"--frames", "2"});
  for (const char* file : added) CHECK(contents(job.out / file) == "mine");

  for (const char* file : {"yolo/data.yaml", "yolo/labels/val/demo_000001_000000.txt", "annotations/merged.json"}) {
    const std::string written = contents(job.out / file);
    write_file(job.out / file, written + "\n");
    const auto before = all_files(job.out);
    job.refuses({"--frames", "3"}, std::string(file) + " has been changed");
    CHECK((all_files(job.out) == before));
    write_file(job.out / file, written);
  }
}

TEST_CASE("impossible wishes are refused, and do not spoil the folder") {
  Job job;
  job.refuses({"--heights", "60", "30"}, "--heights 60 30 is impossible");
  job.refuses({"--visibility", "1.5"}, "--visibility 1.5 1 is impossible");
  job.refuses({"--people", "0"}, "--people 0 0 is impossible");
  job.refuses({"--citypersons", job.folder / "absent"}, "absent does not exist");
  CHECK(job.attempt({"--frames", "0"}).status == 2);
  CHECK_FALSE(fs::exists(job.out));
  job.refuses({"--heights", "500", "600"}, "widen --heights");
  CHECK(job.augment().size() == kSources);
}

}  // namespace pmc::test
