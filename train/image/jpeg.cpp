#include "pmc/train/image/jpeg.hpp"

#include <cstdio>  // jpeglib.h needs FILE and size_t first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on
#include <libexif/exif-data.h>

#include <array>
#include <memory>
#include <string_view>
#include <utility>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/image/read.hpp"

namespace pmc {
namespace {

constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] void fail(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> cause{};
  decoder->err->format_message(decoder, cause.data());
  throw Error(formatted("{} is damaged ({}); download or copy it again",
                        static_cast<const std::filesystem::path*>(decoder->client_data)->string(), cause.data()));
}

// libjpeg only warns when the data ends early, and makes up the rest of the picture.
void fail_if_cut_off(j_common_ptr decoder, int /*level*/) {
  if (decoder->err->msg_code == JWRN_JPEG_EOF || decoder->err->msg_code == JWRN_HIT_MARKER) fail(decoder);
}

/// From 1 to 8, as EXIF numbers them.
int orientation(const jpeg_decompress_struct& decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    // XMP shares the marker.
    if (!std::string_view(reinterpret_cast<const char*>(marker->data), marker->data_length).starts_with("Exif"))
      continue;
    const std::unique_ptr<ExifData, void (*)(ExifData*)> exif(
        exif_data_new_from_data(marker->data, marker->data_length), exif_data_unref);
    const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= sizeof(ExifShort)) {
      return exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
    }
  }
  return 1;
}

Image upright(Image stored, int turn) {
  if (turn < 2 || turn > 8) return stored;
  const bool transposed = turn >= 5;
  const bool from_right = turn == 2 || turn == 3 || turn == 7 || turn == 8;
  const bool from_bottom = turn == 3 || turn == 4 || turn == 6 || turn == 7;
  Image shown = transposed ? Image(stored.height, stored.width) : Image(stored.width, stored.height);
  for (int y = 0; y < stored.height; ++y) {
    for (int x = 0; x < stored.width; ++x) {
      (transposed ? shown.at(y, x) : shown.at(x, y)) =
          stored.at(from_right ? stored.width - 1 - x : x, from_bottom ? stored.height - 1 - y : y);
    }
  }
  return shown;
}

template <class Pixel>
Raster<Pixel> decode(jpeg_decompress_struct& decoder, J_COLOR_SPACE space) {
  decoder.out_color_space = space;
  jpeg_start_decompress(&decoder);
  Raster<Pixel> raster(decoder.output_width, decoder.output_height);
  while (decoder.output_scanline < decoder.output_height) {
    auto* row = reinterpret_cast<JSAMPROW>(raster.row(decoder.output_scanline).data());
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  return raster;
}

// Adobe's programs, which wrote nearly all such files, store the inks inverted.
Rgb from_inks(const std::array<std::uint8_t, 4>& inks) {
  const auto light = [&](int ink) { return static_cast<std::uint8_t>((inks[ink] * inks[3] + 127) / 255); };
  return {light(0), light(1), light(2)};
}

}  // namespace

Image read_jpeg(const std::filesystem::path& path) {
  const MappedFile file(path);
  jpeg_error_mgr errors{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = fail;
  errors.emit_message = fail_if_cut_off;
  decoder.client_data = const_cast<std::filesystem::path*>(&path);
  jpeg_create_decompress(&decoder);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> cleanup(&decoder, jpeg_destroy_decompress);

  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(file.bytes().data()), file.bytes().size());
  jpeg_save_markers(&decoder, kExifMarker, 0xffff);
  jpeg_read_header(&decoder, TRUE);
  check_image_size(path, decoder.image_width, decoder.image_height);
  const int turn = orientation(decoder);
  if (decoder.num_components != 4) return upright(decode<Rgb>(decoder, JCS_RGB), turn);
  return upright(convert_pixels<Rgb>(decode<std::array<std::uint8_t, 4>>(decoder, JCS_CMYK), from_inks), turn);
}

}  // namespace pmc
