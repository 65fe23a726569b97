#include "pmc/train/data/maps.hpp"

#include <utility>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMappingMend = "for train ids pass --labels train-ids, and for another set a mapping file";

}  // namespace

std::uint16_t InstanceIds::take(std::uint8_t of, int wish, const fs::path& file) {
  for (int step = 0; step < kInstancesPerClass; ++step) {
    const int id = of * kInstancesPerClass + (wish + step) % kInstancesPerClass;
    if (taken_[id]) continue;
    taken_[id] = true;
    return id;
  }
  throw Error(formatted("{}: a frame has over {} instances of the class {}, which is the limit", file.string(),
                        kInstancesPerClass, kLabelClasses[of].name));
}

LabelMap cityscapes_labels(const StoredMap& stored, const fs::path& file) {
  if (stored.true_colour) {
    throw Error(
        formatted("{} holds colours, not label ids; use the real labelIds file, or pass --labels colours or "
                  "a mapping file",
                  file.string()));
  }
  std::uint16_t out_of_range = 0;  // Not searched for, so that the loop vectorises.
  LabelMap labels = convert_pixels<std::uint8_t>(stored.numbers, [&](std::uint16_t number) {
    out_of_range |= number >= kLabelClasses.size();
    return number;
  });
  if (out_of_range != 0) {
    const std::uint16_t highest = std::ranges::max(stored.numbers.pixels);
    throw Error(formatted("{} holds the label {}, out of Cityscapes' range of 0 to {}; {}", file.string(), highest,
                          kLabelClasses.size() - 1, kMappingMend));
  }
  return labels;
}

void set_cityscapes_instances(Frame& frame, StoredMap stored, const fs::path& file) {
  if (stored.bits != 16 || stored.true_colour) {
    throw Error(formatted("{} is {}, which cannot hold ids such as 24001; an instance map must be 16-bit grey",
                          file.string(), stored.true_colour ? "in colour" : formatted("{}-bit", stored.bits)));
  }
  std::vector<Region> regions = find_regions(stored.numbers);
  for (const Region& region : regions) {
    if (is_instance(region.id) ? has_instances(label_of(region.id)) : region.id < kLabelClasses.size()) continue;
    throw Error(
        formatted("{} holds the id {}, which is neither a Cityscapes label nor label * 1000 + index of a "
                  "person or vehicle; {}",
                  file.string(), region.id, kMappingMend));
  }
  frame.instances = std::move(stored.numbers);
  frame.regions = std::move(regions);
}

void check_agreement(const Frame& frame, const fs::path& labels_file) {
  // Maps that were scaled differ a little at the edges, and some leave everything but the instances at 0.
  std::int64_t compared = 0, equal = 0;
  for_each_run(frame.instances, [&](const Box& run, std::uint16_t id) {
    if (id == 0) return;
    compared += run.width;
    const std::span<const std::uint8_t> under = frame.labels.row(run.y).subspan(run.x, run.width);
    const bool is_uniform = std::equal(under.begin() + 1, under.end(), under.begin());
    equal += is_uniform && under[0] == label_of(id) ? run.width : std::ranges::count(under, label_of(id));
  });
  if (2 * equal >= compared) return;
  throw Error(
      formatted("{} disagrees with the instance map on {}% of the pixels, so it does not hold this frame's "
                "label ids; {}",
                labels_file.string(), 100 - 100 * equal / compared, kMappingMend));
}

}  // namespace pmc
