#include "pmc/train/data/maps.hpp"

#include <map>
#include <utility>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMappingMend = "for train ids pass --labels train-ids, and for another set a mapping file";

/// The widest empty gap between two upright figures of one id, over the height of the taller. 0 for a single figure.
double gap_between_figures(const Raster<std::uint16_t>& numbers, const Region& region) {
  struct Part {
    Box box;
    int area = 0;
  };
  std::vector<Part> parts(1);
  for (int x = region.box.x; x < region.box.right(); ++x) {
    const int area_before = parts.back().area;
    for (int y = region.box.y; y < region.box.bottom(); ++y) {
      if (numbers.at(x, y) == region.id) parts.back() = {hull(parts.back().box, {x, y, 1, 1}), parts.back().area + 1};
    }
    if (area_before > 0 && parts.back().area == area_before) parts.emplace_back();
  }
  // What is left of one person behind a pole or a bag is small, or squat, or close by.
  std::erase_if(
      parts, [&](const Part& part) { return part.area < region.area / 10 || part.box.height < 1.5 * part.box.width; });
  double widest = 0;
  for (std::size_t next = 1; next < parts.size(); ++next) {
    const Box &left = parts[next - 1].box, &right = parts[next].box;
    widest = std::max(widest, static_cast<double>(right.x - left.right()) / std::max(left.height, right.height));
  }
  return widest;
}

void check_is_one_person(const StoredMap& stored, const Region& region, const fs::path& file) {
  const Box& box = region.box;
  std::string_view symptom;
  if (box.width == stored.numbers.width && box.width > 1.5 * box.height) {
    symptom = "spans the whole frame";
  } else if (box.height >= 16 && region.area < 0.02 * box.area()) {
    symptom = "is scattered, as in a smoothed mask";
  } else if (gap_between_figures(stored.numbers, region) > 0.25) {
    symptom = "covers separate figures";
  } else {
    return;
  }
  throw Error(
      formatted("{} does not hold instances: its {} {}. It may hold classes; each person needs a number or "
                "colour of their own, and the background 0",
                file.string(), stored.true_colour ? "one colour" : formatted("value {}", region.id), symptom));
}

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

InstanceMap people_from_mask(const StoredMap& stored, const fs::path& file) {
  std::vector<Region> regions = find_regions(stored.numbers);
  std::erase_if(regions, [](const Region& region) { return region.id == 0; });
  // Beside people numbered 1 to N, 255 marks their outlines, as in Pascal VOC.
  if (const std::size_t count = regions.size();
      count > 1 && count < 255 && regions.back().id == 255 && regions[count - 2].id == count - 1) {
    regions.pop_back();
  }
  InstanceIds ids;
  std::vector<std::uint16_t> renumbered(regions.empty() ? 0 : regions.back().id + 1);
  for (const Region& region : regions) renumbered[region.id] = ids.take(label::kPerson, region.id, file);
  for (const Region& region : regions) check_is_one_person(stored, region, file);
  return convert_pixels<std::uint16_t>(
      stored.numbers, [&](std::uint16_t number) { return number < renumbered.size() ? renumbered[number] : 0; });
}

InstanceMap objects_from_mask(const StoredMap& stored, int first, const LabelMap& labels, const fs::path& file) {
  if (first > 255 && (stored.bits != 16 || stored.true_colour)) {
    throw Error(formatted(R"({} is not 16-bit grey, so it cannot hold ids such as 24001; if its objects are )"
                          R"(numbered from 1 or coloured, put "first_instance": 1 in the mapping file)",
                          file.string()));
  }
  std::map<std::uint16_t, std::array<int, kLabelClasses.size()>> votes;
  for_each_run(stored.numbers, [&](const Box& run, std::uint16_t number) {
    if (number < first) return;
    auto& tally = votes[number];
    for (const std::uint8_t under : labels.row(run.y).subspan(run.x, run.width)) ++tally[under];
  });
  InstanceIds ids;
  std::map<std::uint16_t, std::uint16_t> renumbered;
  for (const auto& [number, tally] : votes) {
    const auto winner = static_cast<std::uint8_t>(std::ranges::max_element(tally) - tally.begin());
    if (has_instances(winner)) renumbered[number] = ids.take(winner, number, file);
  }
  InstanceMap instances = convert_pixels<std::uint16_t>(labels, std::identity{});
  for_each_run(stored.numbers, [&](const Box& run, std::uint16_t number) {
    if (const auto found = renumbered.find(number); found != renumbered.end()) fill(instances, run, found->second);
  });
  return instances;
}

}  // namespace pmc
