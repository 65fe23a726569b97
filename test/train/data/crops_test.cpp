#include "pmc/train/data/crops.hpp"

#include <fstream>
#include <map>

#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/image/read.hpp"

namespace pmc::test {
namespace {

constexpr std::array kRules{CropRule{16, 16, 256, false}, CropRule{32, 40, 256, true}};

/// A small data set with a cache beside it.
struct Cached {
  Cached() { write_demo_dataset(folder / "data", {.train_frames = 6, .val_frames = 1, .width = 256, .height = 128}); }

  std::vector<CropSet> load(Split split = Split::train) {
    frames_read = 0;
    return load_crops(Dataset::open(folder / "data"), split, kRules,
                      {.cache_folder = folder / "cache", .progress = [this](auto, auto) { ++frames_read; }});
  }
  std::vector<fs::path> cache_files() const { return {fs::directory_iterator(folder / "cache"), {}}; }

  Scratch folder;
  fs::path image = folder / "data/leftImg8bit/train/demo/demo_000000_000004_leftImg8bit.png";
  int frames_read = 0;
};

bool same(const CropSet& a, const CropSet& b) {
  bool equal = a.count() == b.count() && a.fingerprint() == b.fingerprint();
  for (std::size_t at = 0; equal && at < a.count(); ++at)
    equal = std::ranges::equal(a[at], b[at]) && a.name(at) == b.name(at);
  return equal;
}

}  // namespace

TEST_CASE("crops are Pillow's, bit for bit, also at the edge and in a frame too small") {
  const int size = GENERATE(16, 48);
  const std::string ending = "-" + std::to_string(size) + ".png";
  const Image images = read_image(fixture("crops/image" + ending));
  const InstanceMap maps = read_png_map(fixture("crops/instances" + ending)).numbers;
  const CropSet crops = load_crops(Dataset::open(fixture("street")), Split::train, {{{size, 1, 99, false}}}).front();
  REQUIRE(crops.count() == 5);
  for (int person = 0; person < 5; ++person) {
    CAPTURE(size, person);
    const Box tile{0, person * size, size, size};
    CHECK(crops.name(person) == "a_2400" + std::to_string(person));
    CHECK(to_image(crops[person], size) == cut(images, tile));
    // Regions may be numbered in any way that pairs them with the instances one to one.
    std::map<int, int> region_of, id_of;
    CHECK(std::ranges::equal(crops[person], cut(maps, tile).pixels, [&](const CropPixel& pixel, std::uint16_t id) {
      return pixel.label == label_of(id) && ((pixel.region & CropPixel::kPersonBit) != 0) == (id == 24000 + person) &&
             region_of.emplace(id, pixel.region).first->second == pixel.region &&
             id_of.emplace(pixel.region, id).first->second == id;
    }));
  }
}

TEST_CASE("each stage takes the paper's heights, bounds included") {
  for (const auto [size, low, high] : {std::array{64, 64, 256}, {128, 100, 1024}, {256, 150, 1024}}) {
    const CropRule rule = crop_rule(size);
    CHECK((rule.takes(low) && rule.takes(high) && !rule.takes(low - 1) && !rule.takes(high + 1)));
    CHECK(rule.zoomed_copy == (size == 256));
  }
}

TEST_CASE("only training has a second crop, in which the person is up to 1.22 times smaller") {
  Cached data;
  const CropSet crops = data.load().back();
  REQUIRE(crops.count() >= 10);
  for (std::size_t at = 0; at < crops.count(); at += 2) {
    CHECK(crops.name(at + 1) == crops.name(at) + "_zoomed");
    const auto area = [](std::span<const CropPixel> crop) {
      return static_cast<double>(
          std::ranges::count_if(crop, [](auto pixel) { return pixel.region >= CropPixel::kPersonBit; }));
    };
    CHECK(area(crops[at + 1]) / area(crops[at]) == Approx(0.83).margin(0.22));
  }
  CHECK_THAT(data.load(Split::val).back().name(1), !says("zoomed"));
}

TEST_CASE("mirroring flips each row") {
  const CropSet crops = load_crops(Dataset::open(fixture("street")), Split::train, kRules).front();
  std::vector<CropPixel> crop(crops[0].begin(), crops[0].end());
  mirror(crop, 16);
  CHECK(crop[3 * 16 + 2] == crops[0][3 * 16 + 13]);
}

TEST_CASE("shifting moves a crop, and what comes in repeats its edge without the person") {
  const CropPixel person{.red = 9, .region = CropPixel::kPersonBit};
  const std::vector<CropPixel> crop{{0}, {1}, {2}, {3}, person, {5}, {6}, person, {8}};
  std::vector<CropPixel> moved(crop.size());
  shift(crop, 3, 0, 0, moved);
  CHECK(moved == crop);
  shift(crop, 3, 1, -1, moved);
  CHECK(moved == std::vector<CropPixel>{{3}, {3}, person, {6}, {6}, person, {6}, {6}, {6}});
}

TEST_CASE("cached crops are the crops, at any thread count, and are cut once") {
  Cached data;
  const std::vector<CropSet> first = data.load();
  CHECK(data.frames_read == 6);
  const std::vector<CropSet> second = data.load();
  CHECK(data.frames_read == 0);
  const auto fresh = load_crops(Dataset::open(data.folder / "data"), Split::train, kRules, {.threads = GENERATE(1, 5)});
  CHECK(std::ranges::equal(first, fresh, same));
  CHECK(std::ranges::equal(second, fresh, same));
}

TEST_CASE("a changed file replaces the cached crops") {
  Cached data;
  const std::uint64_t before = data.load().front().fingerprint();
  write_png(data.image, Image(256, 128));
  CHECK(data.load().front().fingerprint() != before);
  CHECK(data.cache_files().size() == kRules.size());
}

TEST_CASE("so does one of the same size and date") {
  Cached data;
  const std::uint64_t before = data.load().front().fingerprint();
  const std::uintmax_t size = fs::file_size(data.image);
  const fs::file_time_type date = fs::last_write_time(data.image);
  write_png(data.image, Image(256, 128));
  fs::resize_file(data.image, size);
  fs::last_write_time(data.image, date);
  CHECK(data.load().front().fingerprint() != before);
}

TEST_CASE("a damaged cache is cut again") {
  Cached data;
  const auto fresh = load_crops(Dataset::open(data.folder / "data"), Split::train, kRules);
  data.load();
  cut_off(data.cache_files().front());
  std::fstream(data.cache_files().back()).seekp(100).write("damage", 6);
  CHECK(std::ranges::equal(data.load(), fresh, same));
}

TEST_CASE("a faulty frame is named, and leaves nothing in the cache") {
  Cached data;
  cut_off(data.image);
  CHECK_THROWS_WITH(data.load(), says(data.image.string() + " is damaged"));
  CHECK(data.cache_files().empty());
}

TEST_CASE("a limit stops reading early") {
  Cached data;
  cut_off(data.image);
  CHECK(load_crops(Dataset::open(data.folder / "data"), Split::train, kRules, {.limit = 2}).front().count() == 2);
}

}  // namespace pmc::test
