#include "pmc/train/image/plain.hpp"

#include <stb/stb_image.h>

#include <memory>

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/image/read.hpp"

namespace pmc {
namespace {

/// stb_image makes up the pixels of a file that is cut off. Handing it the bytes shows when it asks for more.
struct Source {
  /// It fills a buffer of this size without needing all of it, and reads whole rows past that buffer.
  static constexpr int kLookAhead = 128;

  static int read(void* self, char* to, int count) {
    Source& source = *static_cast<Source*>(self);
    const int given = static_cast<int>(source.unread.copy(to, count));
    source.unread.remove_prefix(given);
    source.cut_off |= given < count && (given == 0 || count != kLookAhead);
    return given;
  }
  static void skip(void* self, int count) {
    std::string_view& unread = static_cast<Source*>(self)->unread;
    unread.remove_prefix(std::min<std::size_t>(count, unread.size()));
  }
  static int at_end(void* self) { return static_cast<Source*>(self)->unread.empty() ? 1 : 0; }

  std::string_view unread;
  bool cut_off = false;
};

constexpr stbi_io_callbacks kCallbacks{Source::read, Source::skip, Source::at_end};

/// TGA has no signature.
bool is_plain(std::string_view bytes, const std::filesystem::path& path) {
  return bytes.starts_with("BM") || bytes.starts_with("GIF8") || bytes.starts_with("P5") || bytes.starts_with("P6") ||
         path.extension() == ".tga" || path.extension() == ".TGA";
}

}  // namespace

Image read_plain_image(const std::filesystem::path& path) {
  const MappedFile file(path);
  const auto* const bytes = reinterpret_cast<const stbi_uc*>(file.bytes().data());
  const int size = static_cast<int>(std::min<std::size_t>(file.bytes().size(), INT32_MAX));
  int width = 0, height = 0, channels = 0;
  if (!is_plain(file.text(), path) || stbi_info_from_memory(bytes, size, &width, &height, &channels) == 0 ||
      stbi_is_16_bit_from_memory(bytes, size) != 0) {
    throw Error(formatted("{} is not a PNG or JPEG file, nor a BMP, GIF, TGA or PNM file of 8 bits; convert it to PNG",
                          path.string()));
  }
  check_image_size(path, width, std::abs(std::int64_t{height}));  // A BMP file's is negative if it starts at the top.
  Source source{file.text()};
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(
      stbi_load_from_callbacks(&kCallbacks, &source, &width, &height, &channels, 3), stbi_image_free);
  if (!pixels || source.cut_off) {
    throw Error(formatted("{} is damaged or of a rare kind ({}); copy it again, or convert it to PNG", path.string(),
                          source.cut_off ? "it is cut off" : stbi_failure_reason()));
  }
  Image image(width, height);
  std::memcpy(image.pixels.data(), pixels.get(), image.pixels.size() * sizeof(Rgb));
  return image;
}

}  // namespace pmc
