// The file has one cell array, of structs with `im_name` and `bbs`. A row of `bbs` is the class, the full box, the
// instance's id and the visible box.

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/citypersons.hpp"

#if PMC_WITH_MATIO
#include <matio.h>

#include <cmath>
#include <cstring>
#include <memory>

#include "pmc/train/image/inflater.hpp"

namespace pmc {
namespace {

constexpr std::size_t kColumns = 10;
/// Once inflated. The training split's file has 0.4 MB before that.
constexpr std::size_t kMaxBytes = std::size_t{64} << 20;

/// The size of the file's first variable once it is inflated, counted no further than past the limit. Nothing if it is
/// cut off or fails its checksum. matio would return the part that it could read, and say so only to a log function
/// that belongs to the whole process.
std::optional<std::size_t> variable_bytes(std::string_view file) {
  // The header ends with the version and the byte order. The variable follows, after its type and its stored size.
  constexpr std::size_t kHeaderBytes = 128;
  constexpr std::string_view kVersion5("\0\1IM", 4);
  struct {
    std::uint32_t type, size;
  } tag{};
  if (file.size() < kHeaderBytes + sizeof tag || !file.substr(0, kHeaderBytes).ends_with(kVersion5))
    return std::nullopt;
  std::memcpy(&tag, &file[kHeaderBytes], sizeof tag);
  file.remove_prefix(kHeaderBytes + sizeof tag);
  if (tag.size > file.size()) return std::nullopt;
  if (tag.type != MAT_T_COMPRESSED) return tag.size;

  const std::span stream(reinterpret_cast<const std::uint8_t*>(file.data()), tag.size);
  Inflater inflater({&stream, 1});
  std::vector<std::uint8_t> piece(std::size_t{1} << 16);
  for (std::size_t total = 0;;) {
    const std::size_t count = inflater.read(piece);
    total += count;
    if (inflater.has_ended() || total > kMaxBytes) return total;
    if (count < piece.size()) return std::nullopt;
  }
}

template <class Stored>
std::vector<double> widen(const matvar_t& array) {
  const auto* const first = static_cast<const Stored*>(array.data);
  const std::size_t count = first == nullptr ? 0 : array.nbytes / sizeof(Stored);
  return {first, first + count};
}

/// Column by column. The type differs from frame to frame.
std::vector<double> numbers_of(const matvar_t& array) {
  if (array.isComplex != 0 || array.class_type == MAT_C_SPARSE) return {};
  switch (array.data_type) {
    case MAT_T_UTF8:
    case MAT_T_UINT8:
      return widen<std::uint8_t>(array);
    case MAT_T_INT8:
      return widen<std::int8_t>(array);
    case MAT_T_UTF16:
    case MAT_T_UINT16:
      return widen<std::uint16_t>(array);
    case MAT_T_INT16:
      return widen<std::int16_t>(array);
    case MAT_T_UINT32:
      return widen<std::uint32_t>(array);
    case MAT_T_INT32:
      return widen<std::int32_t>(array);
    case MAT_T_INT64:
      return widen<std::int64_t>(array);
    case MAT_T_SINGLE:
      return widen<float>(array);
    case MAT_T_DOUBLE:
      return widen<double>(array);
    default:
      return {};
  }
}

std::optional<FrameBoxes> frame_of(matvar_t* cell) {
  if (cell == nullptr || cell->class_type != MAT_C_STRUCT) return std::nullopt;
  const matvar_t* const name = Mat_VarGetStructFieldByName(cell, "im_name", 0);
  const matvar_t* const table = Mat_VarGetStructFieldByName(cell, "bbs", 0);
  if (name == nullptr || table == nullptr || name->class_type != MAT_C_CHAR || table->rank != 2) return std::nullopt;
  const std::vector<double> letters = numbers_of(*name), numbers = numbers_of(*table);
  const std::size_t rows = table->dims[0];
  if (letters.empty() || numbers.size() != rows * kColumns) return std::nullopt;
  if (!std::ranges::all_of(numbers, [](double number) { return std::abs(number) <= 0xffff; })) return std::nullopt;

  std::string image;
  for (const double letter : letters) image += static_cast<char>(static_cast<int>(letter));
  FrameBoxes frame{frame_name(image)};
  for (std::size_t row = 0; row < rows; ++row) {
    const auto at = [&](std::size_t column) { return static_cast<int>(std::lround(numbers[column * rows + row])); };
    const auto box = [&](std::size_t first) {
      return Box{at(first) - kCityPersonsOrigin, at(first + 1) - kCityPersonsOrigin, at(first + 2), at(first + 3)};
    };
    if (at(0) < 0 || at(0) > static_cast<int>(PersonKind::group)) return std::nullopt;
    frame.boxes.push_back({static_cast<PersonKind>(at(0)), static_cast<std::uint16_t>(at(5)), box(1), box(6)});
  }
  return frame;
}

}  // namespace

std::vector<FrameBoxes> read_citypersons_mat(const std::filesystem::path& file) {
  const Error damaged(
      formatted("{} is damaged, or is not CityPersons' cell array of im_name and bbs as MATLAB's save -v7 writes it; "
                "download it again",
                file.string()));
  const std::optional<std::size_t> bytes = variable_bytes(MappedFile(file).text());
  if (!bytes) throw Error(damaged);
  if (*bytes > kMaxBytes) {
    throw Error(formatted("{} is over the limit of {} MiB for a .mat file; split it", file.string(), kMaxBytes >> 20));
  }
  const std::unique_ptr<mat_t, int (*)(mat_t*)> mat(Mat_Open(file.c_str(), MAT_ACC_RDONLY), Mat_Close);
  const std::unique_ptr<matvar_t, void (*)(matvar_t*)> cells(mat ? Mat_VarReadNext(mat.get()) : nullptr, Mat_VarFree);
  if (!cells || cells->class_type != MAT_C_CELL || cells->rank != 2) throw Error(damaged);
  std::vector<FrameBoxes> frames;
  for (std::size_t index = 0; index < cells->dims[0] * cells->dims[1]; ++index) {
    std::optional<FrameBoxes> frame = frame_of(Mat_VarGetCell(cells.get(), static_cast<int>(index)));
    if (!frame) throw Error(damaged);
    frames.push_back(std::move(*frame));
  }
  return frames;
}

}  // namespace pmc

#else

std::vector<pmc::FrameBoxes> pmc::read_citypersons_mat(const std::filesystem::path& file) {
  throw Error(
      formatted("cannot read {}: this build has no matio; install libmatio-dev and build again, or use the JSON files",
                file.string()));
}

#endif
