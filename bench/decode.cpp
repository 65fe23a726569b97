// Decodes every picture under a folder once and keeps nothing: the least that a pass over a data set can cost.
#include <filesystem>
#include <iostream>
#include <vector>

#include "pmc/train/data/listing.hpp"
#include "pmc/train/image/png.hpp"
#include "pmc/train/image/read.hpp"
#include "pmc/train/parallel.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: pmc_bench_decode DIR, in Cityscapes' layout\n";
    return 2;
  }
  const std::vector<std::filesystem::path> files = pmc::list_files_below(argv[1]);
  pmc::parallel_for(files.size(), 0, [&](std::size_t index) {
    const std::string_view name = files[index].native();
    if (name.ends_with("Ids.png")) pmc::read_png_map(name);
    if (name.ends_with("_leftImg8bit.png")) pmc::read_image(name);
  });
} catch (const std::exception& fault) {
  std::cerr << fault.what() << '\n';
  return 1;
}
