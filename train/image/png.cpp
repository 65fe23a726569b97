// libpng reports a fault by calling a handler that must not return. Ours throws, which unwinds through its frames.
#include "pmc/train/image/png.hpp"

#include <png.h>

#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <unordered_map>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/image/png_rows.hpp"
#include "pmc/train/image/read.hpp"

namespace pmc {
namespace {

constexpr bool kSwapSamples = std::endian::native == std::endian::little;

using GreyAlpha = std::array<std::uint8_t, 2>;

void ignore_warning(png_structp, png_const_charp) {}

class Decoder {
 public:
  explicit Decoder(const std::filesystem::path& path) : path_(path), file_(path), unread_(file_.bytes()) {
    if (!file_.text().starts_with("\x89PNG")) {
      throw Error(formatted("{} is {}; replace it, or convert it to PNG", path.string(),
                            unread_.empty() ? "empty" : "not a PNG file"));
    }
    handles_.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, ignore_warning);
    handles_.info = png_create_info_struct(png());
    if (handles_.info == nullptr) throw std::bad_alloc();
    png_set_read_fn(png(), this, supply);
    // Text and colour profiles change no pixel here, and can inflate to any size.
    png_set_keep_unknown_chunks(png(), PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_read_info(png(), info());
    check_image_size(path, png_get_image_width(png(), info()), png_get_image_height(png(), info()));
  }

  png_structp png() const { return handles_.png; }
  png_infop info() const { return handles_.info; }

  /// Decodes with the transformations set so far, which must give pixels of this type.
  template <class Pixel>
  Raster<Pixel> decode() {
    Raster<Pixel> raster(png_get_image_width(png(), info()), png_get_image_height(png(), info()));
    // libpng takes the rarer kinds of file, and says what is wrong with a damaged one.
    if (!std::is_same_v<Pixel, GreyAlpha> && stores_plain_rows(sizeof(Pixel)) &&
        read_png_rows(file_.bytes(), {raster.width, raster.height, sizeof(Pixel)},
                      reinterpret_cast<std::uint8_t*>(raster.pixels.data()))) {
      return raster;
    }
    if (!std::is_same_v<Pixel, GreyAlpha>) png_set_strip_alpha(png());
    const int passes = png_set_interlace_handling(png());
    png_read_update_info(png(), info());
    if (png_get_rowbytes(png(), info()) != raster.row(0).size_bytes()) png_error(png(), "unexpected kind of pixel");
    for (int pass = 0; pass < passes; ++pass) {
      for (int y = 0; y < raster.height; ++y) {
        png_read_row(png(), reinterpret_cast<png_bytep>(raster.row(y).data()), nullptr);
      }
    }
    png_read_end(png(), nullptr);
    return raster;
  }

 private:
  struct Handles {
    png_structp png = nullptr;
    png_infop info = nullptr;

    Handles() = default;
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles() { png_destroy_read_struct(&png, &info, nullptr); }
  };

  bool stores_plain_rows(int pixel_bytes) const {
    return png_get_interlace_type(png(), info()) == PNG_INTERLACE_NONE && pixel_bytes <= 3 &&
           png_get_channels(png(), info()) == (pixel_bytes == 3 ? 3 : 1) &&
           png_get_bit_depth(png(), info()) == (pixel_bytes == 2 ? 16 : 8);
  }

  [[noreturn]] static void fail(png_structp png, png_const_charp cause) {
    const auto& self = *static_cast<const Decoder*>(png_get_error_ptr(png));
    throw Error(formatted("{} is damaged ({}); download or copy it again", self.path_.string(), cause));
  }

  static void supply(png_structp png, png_bytep to, std::size_t count) {
    std::span<const std::byte>& unread = static_cast<Decoder*>(png_get_io_ptr(png))->unread_;
    if (count > unread.size()) png_error(png, "it is cut off");
    std::memcpy(to, unread.data(), count);
    unread = unread.subspan(count);
  }

  std::filesystem::path path_;
  MappedFile file_;
  std::span<const std::byte> unread_;
  Handles handles_;
};

template <class Sample>
void read_colour_map(Decoder& decoder, const std::filesystem::path& path, StoredMap& map) {
  using Triple = std::array<Sample, 3>;
  const auto triples = decoder.decode<Triple>();
  if (std::ranges::all_of(triples.pixels, [](const Triple& rgb) { return rgb[0] == rgb[1] && rgb[1] == rgb[2]; })) {
    map.numbers = convert_pixels<std::uint16_t>(triples, [](const Triple& rgb) { return rgb[0]; });
    return;
  }
  map.true_colour = true;
  map.numbers = {triples.width, triples.height};
  map.colours = {Rgb{}};
  std::unordered_map<std::uint64_t, std::uint16_t> numbers{{0, 0}};
  for_each_run(triples, [&](const Box& run, const Triple& rgb) {
    const std::uint64_t key = std::uint64_t{rgb[0]} << 32 | std::uint64_t{rgb[1]} << 16 | rgb[2];
    const auto [found, is_new] = numbers.try_emplace(key, map.colours.size());
    if (is_new) {
      if (map.colours.size() > std::numeric_limits<std::uint16_t>::max()) {
        throw Error(
            formatted("{} has over 65,536 colours, so it is a picture; a map of ids belongs here", path.string()));
      }
      const auto byte = [](Sample sample) { return static_cast<std::uint8_t>(sample >> (8 * (sizeof(Sample) - 1))); };
      map.colours.push_back({byte(rgb[0]), byte(rgb[1]), byte(rgb[2])});
    }
    fill(map.numbers, run, found->second);
  });
}

/// Empty if it is the same everywhere.
Raster<std::uint8_t> read_alpha(const std::filesystem::path& path) {
  Decoder decoder(path);
  png_set_expand(decoder.png());
  png_set_scale_16(decoder.png());
  png_set_rgb_to_gray_fixed(decoder.png(), PNG_ERROR_ACTION_NONE, -1, -1);
  auto alpha = convert_pixels<std::uint8_t>(decoder.decode<GreyAlpha>(), [](GreyAlpha pixel) { return pixel[1]; });
  return run_length<std::uint8_t>(alpha.pixels) == std::ssize(alpha.pixels) ? Raster<std::uint8_t>() : alpha;
}

template <class Pixel>
void encode(const std::filesystem::path& path, const Raster<Pixel>& raster) {
  if (raster.empty()) throw Error(formatted("cannot write {}: the image has no pixels", path.string()));
  AtomicFile file(path);
  write_png_rows(file, {raster.width, raster.height, sizeof(Pixel)},
                 reinterpret_cast<const std::uint8_t*>(raster.pixels.data()));
  file.commit();
}

}  // namespace

Image read_png(const std::filesystem::path& path) {
  Decoder decoder(path);
  png_set_expand(decoder.png());
  png_set_strip_16(decoder.png());
  png_set_gray_to_rgb(decoder.png());
  return decoder.decode<Rgb>();
}

StoredMap read_png_map(const std::filesystem::path& path) {
  Decoder decoder(path);
  StoredMap map{.bits = png_get_bit_depth(decoder.png(), decoder.info())};
  const int type = png_get_color_type(decoder.png(), decoder.info());
  if ((type & PNG_COLOR_MASK_ALPHA) != 0 || png_get_valid(decoder.png(), decoder.info(), PNG_INFO_tRNS) != 0)
    map.alpha = read_alpha(path);
  png_set_packing(decoder.png());
  if (kSwapSamples) png_set_swap(decoder.png());

  if (type == PNG_COLOR_TYPE_RGB || type == PNG_COLOR_TYPE_RGB_ALPHA) {
    (map.bits == 16 ? read_colour_map<std::uint16_t> : read_colour_map<std::uint8_t>)(decoder, path, map);
  } else if (map.bits == 16) {
    map.numbers = decoder.decode<std::uint16_t>();
  } else {
    map.numbers = convert_pixels<std::uint16_t>(decoder.decode<std::uint8_t>(), std::identity{});
  }
  if (type == PNG_COLOR_TYPE_PALETTE) {
    png_colorp palette = nullptr;
    int count = 0;
    png_get_PLTE(decoder.png(), decoder.info(), &palette, &count);
    for (const png_color& entry : std::span(palette, count))
      map.colours.push_back({entry.red, entry.green, entry.blue});
    map.colours.resize(PNG_MAX_PALETTE_LENGTH);  // An index may lie past the palette's end.
  }
  return map;
}

void write_png(const std::filesystem::path& path, const Image& image) { encode(path, image); }

void write_png(const std::filesystem::path& path, const Raster<std::uint8_t>& grey) { encode(path, grey); }

void write_png(const std::filesystem::path& path, const Raster<std::uint16_t>& grey) { encode(path, grey); }

}  // namespace pmc
