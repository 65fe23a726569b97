#include "pmc/engine/random.hpp"
#include "pmc/test/train/data/helpers.hpp"
#include "pmc/train/image/png_rows.hpp"
#include "pmc/train/image/read.hpp"
#include "pmc/train/json.hpp"

namespace pmc::test {

TEST_CASE("every kind of PNG gives its colours as an image and its stored numbers as a map") {
  int kinds = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(fixture("png"))) {
    const fs::path& file = entry.path();
    CAPTURE(file);
    ++kinds;
    const std::string name = file.stem();
    const int bits = std::stoi(name.substr(name.find('-') + 1));
    Image image(9, 9);
    Raster<std::uint16_t> numbers(9, 9);
    for (int at = 0; at < 81; ++at) {
      const auto sample = [&](int channel) { return (at + 5 * channel) * 771 % (1 << bits); };
      const auto level = [&](int channel) {
        return static_cast<std::uint8_t>(bits == 16 ? sample(channel) >> 8 : sample(channel) * 255 / ((1 << bits) - 1));
      };
      const auto index = static_cast<std::uint8_t>(sample(0));
      numbers.pixels[at] = sample(0);
      image.pixels[at] = name.starts_with("rgb")    ? Rgb{level(0), level(1), level(2)}
                         : name.starts_with("grey") ? Rgb{level(0), level(0), level(0)}
                                                    : Rgb{static_cast<std::uint8_t>(255 - index), index, 7};
    }
    CHECK(read_image(file) == image);
    const StoredMap map = read_png_map(file);
    if (name.starts_with("rgb")) {
      CHECK(convert_pixels<Rgb>(map.numbers, [&](int number) { return map.colours.at(number); }) == image);
    } else {
      CHECK(map.numbers == numbers);
    }
  }
  CHECK(kinds == 15);
}

TEST_CASE("a JPEG is what Pillow shows, in every orientation") {
  const std::string name =
      GENERATE("turn-1", "turn-2", "turn-3", "turn-4", "turn-5", "turn-6", "turn-7", "turn-8", "grey", "cmyk");
  CAPTURE(name);
  CHECK(read_image(fixture("jpeg/" + name + ".jpg")) == read_image(fixture("jpeg/" + name + ".png")));
}

TEST_CASE("written PNGs read back") {
  const Scratch folder;
  const Frame frame = small_street();
  const Image noise = read_image(fixture("street/train_img/a.png"));
  for (const Image& image : {frame.image, noise, Image(1, 1, {1, 2, 3})}) {
    write_png(folder / "a.png", image);
    CHECK(read_image(folder / "a.png") == image);
  }
  write_png(folder / "a.png", frame.instances);
  CHECK(read_png_map(folder / "a.png").numbers == frame.instances);
  write_png(folder / "a.png", frame.labels);
  CHECK(std::ranges::equal(read_png_map(folder / "a.png").numbers.pixels, frame.labels.pixels));
}

TEST_CASE("plain rows decode under every predictor, from chunks of any size") {
  const int pixel_bytes = GENERATE(1, 2, 3);
  const PngRows rows{101, 40, pixel_bytes};
  const MappedFile file(fixture("predictors/" + std::to_string(pixel_bytes) + ".png"));
  std::vector<std::uint8_t> pixels(rows.row_bytes() * rows.height), expected;
  for (int y = 0; y < rows.height; ++y) {
    for (int x = 0; x < rows.width; ++x) {
      const int seed = y < 20 ? (x + 1) * (x + 7 * y) * (y + 3) % 1009 : (x + y) / 70;
      for (int byte = 0; byte < pixel_bytes; ++byte) expected.push_back(seed * (byte + 5) % (y < 10 ? 256 : 7));
    }
  }
  REQUIRE(read_png_rows(file.bytes(), rows, pixels.data()));
  CHECK(pixels == expected);
}

TEST_CASE("noise of many bands reads back, and a changed byte is refused") {
  const Scratch folder;
  const auto [width, height] = GENERATE(std::pair{701, 503}, std::pair{100'003, 3}, std::pair{1, 200'000});
  Image image(width, height), decoded(width, height);
  Random random(0, "noise");
  for (Rgb& pixel : image.pixels) pixel.red = pixel.blue = static_cast<std::uint8_t>(random.bits());
  write_png(folder / "a.png", image);
  CHECK(read_png_rows(MappedFile(folder / "a.png").bytes(), {width, height, 3},
                      reinterpret_cast<std::uint8_t*>(decoded.pixels.data())));
  CHECK((decoded == image));
  std::string bytes = contents(folder / "a.png");
  bytes[bytes.size() / 2] ^= 1;
  write_file(folder / "a.png", bytes);
  CHECK_THROWS_WITH(read_image(folder / "a.png"), says("a.png is damaged"));
}

TEST_CASE("BMP and PPM files are read, unless they are cut off, and other formats are named") {
  const Scratch folder;
  Image expected(8, 8, {1, 2, 3});
  fill(expected, {0, 0, 8, 1}, {4, 5, 6});
  const std::string header("BM\xf6\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0\x08\0\0\0\x08\0\0\0\x01\0\x18\0", 30);
  std::string bmp = header + std::string(24, '\0'), ppm = "P6\n8 8\n255\n";
  for (int at = 0; at < 64; ++at) {
    bmp += at < 56 ? "\3\2\1" : "\6\5\4";
    ppm += at < 8 ? "\4\5\6" : "\1\2\3";
  }
  for (const std::string& whole : {bmp, ppm}) {
    write_file(folder / "image", whole);
    CHECK(read_image(folder / "image") == expected);
    write_file(folder / "image", whole.substr(0, whole.size() - 2));
    CHECK_THROWS_WITH(read_image(folder / "image"), says("it is cut off"));
  }
  write_file(folder / "a.tif", "II*");
  CHECK_THROWS_WITH(read_image(folder / "a.tif"), says("a.tif is not a PNG or JPEG") && says("convert it"));
}

TEST_CASE("an image that is cut off anywhere is refused by name") {
  const Scratch folder;
  const std::string whole = contents(fixture(GENERATE("jpeg/turn-1.jpg", "png/rgb-8.png")));
  // A JPEG's last two bytes only mark its end.
  for (std::size_t size = 0; size + 2 < whole.size(); size += 7) {
    write_file(folder / "part", whole.substr(0, size));
    CHECK_THROWS_WITH(read_image(folder / "part"), says(folder / "part"));
  }
}

TEST_CASE("an image past the size limit is refused before it is decoded") {
  const Scratch folder;
  std::string jpeg = contents(fixture("jpeg/grey.jpg"));
  jpeg.replace(jpeg.find("\xff\xc0") + 5, 4, "\xf0\x01\xf0\x01");
  write_file(folder / "huge.jpg", jpeg);
  CHECK_THROWS_WITH(read_image(folder / "huge.jpg"), says("61441x61441 is outside the limit"));
}

TEST_CASE("JSON reads the same however an editor saved it") {
  const Scratch folder;
  std::string little = "\xff\xfe", big = "\xfe\xff";
  for (const char16_t letter : std::u16string(u"{\"köln\":\r\n [1]}\r\n")) {
    little += {static_cast<char>(letter), '\0'};
    big += {'\0', static_cast<char>(letter)};
  }
  for (const std::string& text : {std::string("\xef\xbb\xbf{\"köln\":\r\n\t[1]}"), little, big}) {
    write_file(folder / "a.json", text);
    CHECK(read_json(folder / "a.json") == json{{"köln", {1}}});
  }
  for (const std::string text : {"", "[1,]", "[NaN]", "{\"k\xf6ln\": 1}", "[1e999]"}) {
    write_file(folder / "a.json", text);
    CHECK_THROWS_WITH(read_json(folder / "a.json"), says("a.json is not valid JSON"));
  }
  write_file(folder / "a.json", std::string(100'000, '['));
  CHECK_THROWS_WITH(read_json(folder / "a.json"), says("nested more than 64 deep"));
}

TEST_CASE("a long list gives the rows and the faults of the whole file") {
  const Scratch folder;
  const auto rows_of = [&](const std::string& text) {
    write_file(folder / "a.json", text);
    json rows = json::array();
    JsonList(folder / "a.json", "rows").for_each([&](const json& row, std::string_view written) {
      CHECK(json::parse(written) == row);
      rows.push_back(row);
    });
    return rows;
  };
  const std::string list = GENERATE("[]", "[ \n]", "[1]", R"([{"a": "],\"", "rows": [1, 2]} , [[], {}], "x"])");
  CHECK(rows_of(list) == json::parse(list));
  CHECK(rows_of(R"({"a": "rows", "b": [1], "c": {"rows": [2]}, "rows" : )" + list + R"(, "d": [3]})") ==
        json::parse(list));
  CHECK(rows_of(R"({"\u0072ows": )" + list + "}") == json::parse(list));
  for (const char* text : {"\n[1,]", "\n[,1]", "[1,\n2", "[1,\n2}", "[1,\n{2}]", "{\"rows\": [1,\n2], }", "[1]\n]"}) {
    CHECK_THROWS_WITH(rows_of(text), says("a.json is not valid JSON") && says("line 2"));
  }
  CHECK_THROWS_WITH(rows_of(std::string(100, '[')), says("nested more than 64 deep"));
}

}  // namespace pmc::test
