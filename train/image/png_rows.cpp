// After its signature, a PNG is a list of chunks: a length, a type, data, and a CRC of the last two. The IDAT chunks
// together hold one zlib stream of rows. A row is a byte that names a predictor, then its bytes less their predictions.
#include "pmc/train/image/png_rows.hpp"

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "pmc/kernels/error.hpp"
#include "pmc/train/image/inflater.hpp"

namespace pmc {
namespace {

using Byte = std::uint8_t;

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
/// A chunk's length, type and CRC.
constexpr std::size_t kChunkOverhead = 12;
/// Rows go through the codec in bands of about this size, which stay in the cache.
constexpr std::size_t kBandBytes = std::size_t{256} << 10;

enum class Predictor : Byte { none, left, up, average, paeth };

int band_rows(const PngRows& rows) {
  return static_cast<int>(std::clamp<std::size_t>(kBandBytes / rows.row_bytes(), 1, rows.height));
}

std::uint32_t load_word(const Byte* at) {
  return std::uint32_t{at[0]} << 24U | std::uint32_t{at[1]} << 16U | std::uint32_t{at[2]} << 8U | at[3];
}

std::array<Byte, 4> word_bytes(std::size_t word) {
  return {static_cast<Byte>(word >> 24U), static_cast<Byte>(word >> 16U), static_cast<Byte>(word >> 8U),
          static_cast<Byte>(word)};
}

/// Files hold 16-bit samples with the high byte first.
void swap_pairs(Byte* bytes, std::size_t count) {
  for (std::size_t at = 0; at < count; at += 2) {
    std::uint16_t sample = 0;
    std::memcpy(&sample, bytes + at, sizeof sample);
    sample = std::rotl(sample, 8);
    std::memcpy(bytes + at, &sample, sizeof sample);
  }
}

/// Whichever neighbour is nearest to left + up - corner, with ties as in the standard, in a form that needs no branch.
template <class Number>
Number paeth(Number left, Number up, Number corner) {
  const Number low = std::min(left, up);
  const auto high = static_cast<Number>(left + up - low), pivot = static_cast<Number>(3 * corner - up - left);
  const Number unless_high = pivot >= high ? low : corner;
  // GCC makes a branch of a loop's last choice, and no processor can predict a photograph's.
  return static_cast<Number>(high ^ ((high ^ unless_high) & -static_cast<Number>(pivot > low)));
}

/// Each pixel waits for the one to its left, so its bytes are kept in registers.
template <std::size_t kPixelBytes, class Predict>
void add_predictions(const Byte* rest, const Byte* above, Byte* row, std::size_t from, std::size_t to,
                     Predict predict) {
  std::array<int, kPixelBytes> left{}, corner{};
  if (from > 0) {
    std::copy_n(row + from - kPixelBytes, kPixelBytes, left.begin());
    std::copy_n(above + from - kPixelBytes, kPixelBytes, corner.begin());
  }
  for (std::size_t at = from; at < to; at += kPixelBytes) {
    for (std::size_t byte = 0; byte < kPixelBytes; ++byte) {
      const int up = above[at + byte];
      left[byte] = row[at + byte] = static_cast<Byte>(rest[at + byte] + predict(left[byte], up, corner[byte]));
      corner[byte] = up;
    }
  }
}

/// Where the left pixel equals the corner, Paeth's predicts the one above. So most of a map is a copy of that row.
template <std::size_t kPixelBytes>
void add_paeth(const Byte* rest, const Byte* above, Byte* row, std::size_t size) {
  static constexpr std::array<Byte, 32 * kPixelBytes> kZeros{};
  for (std::size_t at = 0; at < size; at += kZeros.size()) {
    const std::size_t end = std::min(at + kZeros.size(), size);
    if (at > 0 && end - at == kZeros.size() && std::memcmp(rest + at, kZeros.data(), kZeros.size()) == 0 &&
        std::memcmp(row + at - kPixelBytes, above + at - kPixelBytes, kPixelBytes) == 0) {
      std::memcpy(row + at, above + at, kZeros.size());
    } else {
      add_predictions<kPixelBytes>(rest, above, row, at, end,
                                   [](int left, int up, int corner) { return paeth(left, up, corner); });
    }
  }
}

/// Returns false if the line names no predictor.
template <std::size_t kPixelBytes>
bool restore_row(const Byte* line, const Byte* above, Byte* row, std::size_t size) {
  const Byte* const rest = line + 1;
  switch (static_cast<Predictor>(line[0])) {
    case Predictor::none:
      std::copy_n(rest, size, row);
      return true;
    case Predictor::left:
      add_predictions<kPixelBytes>(rest, above, row, 0, size, [](int left, int, int) { return left; });
      return true;
    case Predictor::up:
      std::transform(rest, rest + size, above, row, std::plus<Byte>());
      return true;
    case Predictor::average:
      add_predictions<kPixelBytes>(rest, above, row, 0, size, [](int left, int up, int) { return (left + up) >> 1; });
      return true;
    case Predictor::paeth:
      add_paeth<kPixelBytes>(rest, above, row, size);
      return true;
  }
  return false;
}

/// The IDAT chunks' data, or nothing unless all chunks up to IEND are whole and these follow each other.
std::optional<std::vector<std::span<const Byte>>> find_data(std::span<const Byte> file) {
  std::vector<std::span<const Byte>> parts;
  bool past_data = false;
  for (file = file.subspan(kSignature.size()); file.size() >= kChunkOverhead;) {
    const std::size_t size = load_word(file.data());
    if (size > file.size() - kChunkOverhead) break;
    if (crc32_gzip_refl(0, &file[4], 4 + size) != load_word(&file[8 + size])) break;
    const std::string_view type(reinterpret_cast<const char*>(&file[4]), 4);
    if (type == "IEND") return parts;
    if (type == "IDAT") {
      if (past_data) break;
      parts.push_back(file.subspan(8, size));
    } else {
      past_data = !parts.empty();
    }
    file = file.subspan(kChunkOverhead + size);
  }
  return std::nullopt;
}

void write_chunk(AtomicFile& file, std::string_view type, std::span<const Byte> data) {
  const std::uint32_t of_type = crc32_gzip_refl(0, reinterpret_cast<const Byte*>(type.data()), type.size());
  const auto length = word_bytes(data.size()), crc = word_bytes(crc32_gzip_refl(of_type, data.data(), data.size()));
  file.write(std::as_bytes(std::span(length)));
  file.write(type);
  file.write(std::as_bytes(data));
  file.write(std::as_bytes(std::span(crc)));
}

void write_header(AtomicFile& file, const PngRows& rows) {
  constexpr Byte kGrey = 0, kRgb = 2;
  std::array<Byte, 13> header{};
  std::ranges::copy(word_bytes(rows.width), &header[0]);
  std::ranges::copy(word_bytes(rows.height), &header[4]);
  header[8] = rows.pixel_bytes == 2 ? 16 : 8;
  header[9] = rows.pixel_bytes == 3 ? kRgb : kGrey;
  file.write(kSignature);
  write_chunk(file, "IHDR", header);
}

/// Paeth's predictor suits photographs, and the pixel above suits maps.
void predict_row(const PngRows& rows, const Byte* row, const Byte* above, Byte* line) {
  const std::size_t size = rows.row_bytes();
  Byte* const rest = line + 1;
  const bool is_map = rows.pixel_bytes < 3;
  line[0] = static_cast<Byte>(is_map ? Predictor::up : Predictor::paeth);
  std::transform(row, row + (is_map ? size : 3), above, rest, std::minus<Byte>());
  if (rows.pixel_bytes == 2) swap_pairs(rest, size);
  if (is_map) return;
  for (std::size_t at = 3; at < size; ++at) {
    rest[at] = static_cast<Byte>(row[at] - paeth<std::int16_t>(row[at - 3], above[at], above[at - 3]));
  }
}

}  // namespace

bool read_png_rows(std::span<const std::byte> file, const PngRows& rows, Byte* pixels) {
  const auto parts = find_data({reinterpret_cast<const Byte*>(file.data()), file.size()});
  if (!parts) return false;
  Inflater inflater(*parts);
  const auto restore = std::array{restore_row<1>, restore_row<2>, restore_row<3>}.at(rows.pixel_bytes - 1);
  const std::size_t size = rows.row_bytes();
  const std::vector<Byte> zeros(size);
  std::vector<Byte> band(band_rows(rows) * (1 + size));
  const Byte* above = zeros.data();
  for (int y = 0; y < rows.height;) {
    const std::size_t filled = std::min(band.size(), (rows.height - y) * (1 + size));
    if (inflater.read({band.data(), filled}) != filled) return false;
    for (std::size_t at = 0; at < filled; at += 1 + size, ++y) {
      Byte* const row = pixels + y * size;
      if (!restore(&band[at], above, row, size)) return false;
      above = row;
    }
  }
  if (rows.pixel_bytes == 2) swap_pairs(pixels, rows.height * size);
  return inflater.read(band) == 0 && inflater.has_ended();
}

void write_png_rows(AtomicFile& file, const PngRows& rows, const Byte* pixels) {
  write_header(file, rows);
  const std::size_t size = rows.row_bytes();
  const std::vector<Byte> zeros(size);
  std::vector<Byte> band(band_rows(rows) * (1 + size)), workspace(ISAL_DEF_LVL2_DEFAULT), chunk(kBandBytes / 4);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_init(stream.get());
  stream->gzip_flag = IGZIP_ZLIB;
  stream->level = 2;  // As fast as 1, and on photographs smaller than 3.
  stream->level_buf = workspace.data();
  stream->level_buf_size = workspace.size();
  for (int y = 0; stream->internal_state.state != ZSTATE_END;) {
    if (stream->avail_in == 0) {
      stream->next_in = band.data();
      for (; y < rows.height && stream->avail_in < band.size(); ++y, stream->avail_in += 1 + size) {
        const Byte* const row = pixels + y * size;
        predict_row(rows, row, y > 0 ? row - size : zeros.data(), &band[stream->avail_in]);
      }
      stream->end_of_stream = y == rows.height;
    }
    stream->next_out = chunk.data();
    stream->avail_out = chunk.size();
    if (isal_deflate(stream.get()) != COMP_OK) throw Error("ISA-L refused to compress an image");
    if (stream->next_out != chunk.data()) write_chunk(file, "IDAT", {chunk.data(), stream->next_out});
  }
  write_chunk(file, "IEND", {});
}

}  // namespace pmc
