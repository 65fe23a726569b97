#include "pmc/test/fuzz/parsers.hpp"

#include <cstring>
#include <fstream>
#include <stdexcept>

#include "pmc/engine/random.hpp"
#include "pmc/test/support/scratch.hpp"
#include "pmc/train/data/coco_mask.hpp"
#include "pmc/train/data/crop_store.hpp"
#include "pmc/train/data/dataset.hpp"
#include "pmc/train/data/label_mapping.hpp"
#include "pmc/train/json.hpp"
#include "pmc/train/model_file.hpp"

namespace pmc::test {
namespace {

namespace fs = std::filesystem;

constexpr Box kFrame{0, 0, 12, 10};
constexpr int kCropSize = 2;

const Scratch& folder() {
  static const Scratch scratch;
  return scratch;
}

fs::path as_file(const std::string& bytes, const std::string& name = "input") {
  fs::remove(folder() / name);  // ext4 would write a file that is replaced in place to the disk.
  std::ofstream(folder() / name, std::ios::binary) << bytes;
  return folder() / name;
}

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

std::string model_seed() {
  write_safetensors(folder() / "seed", {{"a", {2, 1}, std::vector{1.0F, 2.0F}}, {"b", {}, std::vector{3.0F}}},
                    ModelInfo().to_metadata());
  return contents(folder() / "seed");
}

void parse_model(const std::string& bytes) {
  const SafetensorsFile file(as_file(bytes));
  for (const auto& [name, entry] : file.entries()) {
    require(entry.bytes.size() < bytes.size(), "a tensor lies inside its file");
    if (entry.dtype == "F32")
      require(file.floats(name, entry.shape).size() * 4 == entry.bytes.size(), "a tensor is read whole");
  }
  const Model model(file.path());
  model.verify();
  require(model.size() >= Settings::kMinSize, "a model has its stage");
}

void parse_mask(const std::string& bytes) {
  const Patch patch = decode_segmentation(read_json(as_file(bytes)), kFrame);
  require(intersection(patch.box, kFrame) == patch.box, "a mask lies inside its frame");
  const Patch again = decode_segmentation(encode_segmentation(patch, kFrame), kFrame);
  require(again.box == patch.box && again.mask == patch.mask, "run lengths keep a mask");
}

void parse_settings_file(const std::string& bytes) {
  const Settings settings = resolve_settings({.file = as_file(bytes)});
  require(parse_settings(to_json(settings), "again") == settings, "settings survive their JSON");
}

std::string cache_seed() {
  CropWriter writer(kCropSize, folder() / "seed");
  for (const char* name : {"first", "second"})
    writer.add(name, std::vector<CropPixel>(kCropSize * kCropSize, {1, 2, 3, 7}));
  writer.finish(0);
  return contents(folder() / "seed");
}

void parse_cache(std::string bytes) {
  // The footer's last word is the index's hash. Left wrong, it would hide all the code behind it from the fuzzer.
  if (std::array<std::uint64_t, 4> footer{}; bytes.size() >= sizeof footer) {
    const std::size_t end = bytes.size() - sizeof footer;
    std::memcpy(footer.data(), &bytes[end], sizeof footer);
    const std::size_t index = std::min<std::size_t>(footer[0] * sizeof(CropPixel) * kCropSize * kCropSize, end);
    footer[3] = stable_hash(std::string_view(bytes).substr(index, end - index));
    std::memcpy(&bytes[end], footer.data(), sizeof footer);
  }
  const auto store = CropStore::open(as_file(bytes), kCropSize, 0);
  if (!store) throw Error("the crops would be cut again");
  for (std::size_t i = 0; i < store->count(); ++i) {
    require(store->crop(i).back().blue == 3 && store->name(i).size() < bytes.size(),
            "a cached crop is the one that was written");
  }
}

/// Beside an image, in a folder that has only this format.
void parse_annotations(const std::string& bytes, const std::string& format, const std::string& name) {
  const fs::path root = folder() / format;
  if (fs::create_directory(root)) {
    write_png(root / "a.png", Image(kFrame.width, kFrame.height));
    if (format == "yolo") write_file(root / "data.yaml", "names: [person]\ntrain: .\n");
  }
  const fs::path file = as_file(bytes, root / name);
  const Dataset dataset =
      Dataset::open(format == "coco" ? file : root, {.images_suffice = format != "coco", .format = format});
  for (const FrameSource& source : dataset.frames(Split::train)) {
    require(source.name.find_first_of(std::string_view("/\0", 2)) == std::string::npos,
            "a frame's name is one file's name");
    const Frame frame = dataset.read(source);
    for (const Region& region : frame.regions) {
      require(intersection(region.box, frame.bounds()) == region.box, "a region lies inside its frame");
    }
  }
}

auto annotations(const std::string& format, const std::string& name) {
  return [=](const std::string& bytes) { parse_annotations(bytes, format, name); };
}

}  // namespace

const std::vector<Parser>& parsers() {
  static const std::vector<Parser> all{
      {"safetensors", {model_seed()}, parse_model},
      {"mask",
       {R"({"size": [10, 12], "counts": [13, 4, 6, 5, 92]})", R"({"size": [10, 12], "counts": "=461f2"})",
        "[[1, 1, 9.5, 2, 4, 8e0], [0, 0, 3, 0, 3, 3]]"},
       parse_mask},
      {"settings",
       {to_json(Settings()), R"({"sizes": [32, 64], "epochs": [3, 4], "seed": 18446744073709551615})"},
       parse_settings_file},
      {"cache", {cache_seed()}, parse_cache},
      {"mapping",
       {R"({"labels": {"#804080": "road", "244,35,232": "sidewalk"}, "other": "unlabeled"})",
        R"({"labels": {"11": "person"}, "first_instance": 1})"},
       [](const std::string& bytes) { LabelMapping::load(as_file(bytes)); }},
      {"coco",
       {R"({"images": [{"id": 7, "file_name": "a.png", "width": 12, "height": 10}], "categories": [{"id": 3, "name": "person"}],
            "annotations": [{"id": 1, "image_id": 7, "category_id": 3, "iscrowd": 0, "bbox": [1, 1, 8, 7],
                             "segmentation": [[1, 1, 9, 2, 4, 8]]}]})"},
       annotations("coco", "coco.json")},
      {"yolo", {"0 0.5 0.5 0.2 0.6\n0 .1 .1 .8 .2 .9 .5 .7 .9 .3 .8\n"}, annotations("yolo", "a.txt")},
      {"labelme",
       {R"({"shapes": [{"label": "person", "group_id": 1, "shape_type": "polygon", "points": [[1, 1], [9, 2], [4, 8]]},
                       {"label": "car", "shape_type": "circle", "points": [[5, 5], [7, 5]]}],
            "imagePath": "a.png", "imageWidth": 12, "imageHeight": 10})"},
       annotations("labelme", "a.json")},
      {"voc",
       {"<annotation><filename>a.png</filename><size><width>12</width><height>10</height></size><object><name>person"
        "</name><bndbox><xmin>1</xmin><ymin>2</ymin><xmax>8</xmax><ymax>9</ymax></bndbox></object></annotation>"},
       annotations("voc", "a.xml")}};
  return all;
}

}  // namespace pmc::test
