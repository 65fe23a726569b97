#include "pmc/train/image/read.hpp"

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/image/jpeg.hpp"
#include "pmc/train/image/png.hpp"

namespace pmc {

void check_image_size(const std::filesystem::path& file, std::int64_t width, std::int64_t height) {
  if (width > 0 && height > 0 && width <= kMaxPixels / height) return;
  throw Error(formatted("{}: a size of {}x{} is outside the limit of 1 to {} pixels; scale the frame down",
                        file.string(), width, height, kMaxPixels));
}

Image read_image(const std::filesystem::path& path) {
  return MappedFile(path).text().starts_with("\xff\xd8") ? read_jpeg(path) : read_png(path);
}

}  // namespace pmc
