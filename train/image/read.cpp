#include "pmc/train/image/read.hpp"

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/image/jpeg.hpp"
#include "pmc/train/image/plain.hpp"
#include "pmc/train/image/png.hpp"

namespace pmc {

void check_image_size(const std::filesystem::path& file, std::int64_t width, std::int64_t height) {
  if (width > 0 && height > 0 && width <= kMaxPixels / height) return;
  throw Error(formatted("{}: a size of {}x{} is outside the limit of 1 to {} pixels; scale the frame down",
                        file.string(), width, height, kMaxPixels));
}

Image read_image(const std::filesystem::path& path) {
  const MappedFile file(path);
  const std::string_view text = file.text();
  if (text.starts_with("\xff\xd8")) return read_jpeg(path);
  if (text.empty() || text.starts_with("\x89PNG")) return read_png(path);
  return read_plain_image(path);
}

}  // namespace pmc
