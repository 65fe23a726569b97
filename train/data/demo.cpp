#include "pmc/train/data/demo.hpp"

#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/cityscapes_files.hpp"
#include "pmc/train/data/ledger.hpp"
#include "pmc/train/data/street_scene.hpp"
#include "pmc/train/image/read.hpp"
#include "pmc/train/parallel.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMarker = ".pmc-demo";

CityscapesFiles files_of(Split split, int index) {
  return {split, "demo", formatted("demo_{:06}_{:06}", static_cast<int>(split), index)};
}

bool is_scene(const fs::path& file) {
  return file.parent_path().filename() == "demo" && file.filename().string().starts_with("demo_00000") &&
         file.extension() == ".png";
}

}  // namespace

void write_demo_dataset(const fs::path& folder, const DemoOptions& options) {
  if (options.train_frames < 0 || options.val_frames < 0 || std::min(options.width, options.height) < 32) {
    throw Error("demo frames need 32 pixels or more a side, and their number cannot be negative");
  }
  check_image_size(folder, options.width, options.height);
  if (fs::exists(folder) && !fs::exists(folder / kMarker) && !(fs::is_directory(folder) && fs::is_empty(folder))) {
    throw Error(formatted("{} already holds other data; give a new or empty folder", folder.string()));
  }
  fs::create_directories(folder);
  Ledger ledger(folder);
  if (ledger.empty() && fs::exists(folder / kMarker)) ledger.adopt(is_scene);
  ledger.remove_leftovers();
  ledger.remove(is_scene);
  if (!fs::exists(folder / kMarker))
    write_file(folder / kMarker, "pmc_data demo drew the scenes in this folder, and may replace them.\n");

  for (const Split split : kSplits) {
    const int count = split == Split::train ? options.train_frames : options.val_frames;
    parallel_for(count, options.threads, [&](std::size_t index) {
      Random random(options.seed, "demo", {static_cast<std::uint64_t>(split), index});
      const CityscapesFiles files = files_of(split, static_cast<int>(index));
      ledger.write({folder / files.image, folder / files.labels, folder / files.instances},
                   [&] { files.write(folder, draw_street_scene(options.width, options.height, random)); });
    });
  }
  ledger.compact();
}

}  // namespace pmc
