#include "pmc/train/data/masks.hpp"

#include <map>
#include <ranges>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/maps.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using Numbers = Raster<std::uint16_t>;

/// Smaller shapes say too little to be judged.
constexpr int kLeastHeight = 16;
constexpr int kWidestRim = 5;

/// The value that most of the frame's edge has, if one does.
std::optional<std::uint16_t> value_around(const Numbers& numbers) {
  std::map<std::uint16_t, int> counts;
  for (int y = 0; y < numbers.height; ++y) {
    for (const int x : {0, numbers.width - 1}) ++counts[numbers.at(x, y)];
  }
  for (int x = 0; x < numbers.width; ++x) {
    for (const int y : {0, numbers.height - 1}) ++counts[numbers.at(x, y)];
  }
  for (const auto [value, count] : counts) {
    if (count > numbers.width + numbers.height) return value;
  }
  return std::nullopt;
}

/// What is transparent is background. Where the colour is the same everywhere, the mask is in the alpha channel.
void apply_alpha(StoredMap& stored, const fs::path& file) {
  std::vector<std::uint16_t>& numbers = stored.numbers.pixels;
  if (run_length<std::uint16_t>(numbers) == std::ssize(numbers)) {
    stored = {.numbers = convert_pixels<std::uint16_t>(stored.alpha, std::identity{})};
    return;
  }
  const std::uint16_t unused = std::ranges::max(numbers) + 1;
  const std::uint8_t opaque = std::ranges::max(stored.alpha.pixels);
  bool has_black = false;
  for (auto [number, alpha] : std::views::zip(numbers, stored.alpha.pixels)) {
    if (alpha != 0 && alpha != opaque) {
      throw Error(
          formatted("{} has soft, half-transparent edges, which make no mask; save it without them", file.string()));
    }
    has_black |= alpha != 0 && number == 0;
    number = alpha == 0 ? 0 : number == 0 ? unused : number;
  }
  // Opaque black is a person on a transparent ground, and the ground where it is black that surrounds the frame.
  if (has_black && value_around(stored.numbers) == unused) std::ranges::replace(numbers, unused, 0);
}

/// The upright parts of a region that empty columns divide, from the left.
std::vector<Region> upright_parts(const Numbers& numbers, const Region& region) {
  std::vector<Region> parts(1);
  for (int x = region.box.x; x < region.box.right(); ++x) {
    Region& part = parts.back();
    const int area_before = part.area;
    for (int y = region.box.y; y < region.box.bottom(); ++y) {
      if (numbers.at(x, y) == region.id) part = {region.id, hull(part.box, {x, y, 1, 1}), part.area + 1};
    }
    if (area_before > 0 && part.area == area_before) parts.emplace_back();
  }
  std::erase_if(parts, [](const Region& part) { return part.area == 0 || part.box.height < 1.5 * part.box.width; });
  return parts;
}

/// What is left of one person behind a pole or a bag is small, or squat, or close by. Where the mask has no second
/// value, nothing shows that its maker told people apart, so a small figure counts too, and so does a close equal.
bool has_separate_figures(const Numbers& numbers, const Region& region, bool only_value) {
  const std::vector<Region> parts = upright_parts(numbers, region);
  const auto any_two = [&](auto counts, auto are_apart) {
    const Box* left = nullptr;
    for (const Region& part : parts) {
      if (!counts(part)) continue;
      if (left != nullptr && are_apart(part.box.x - left->right(), std::min(left->height, part.box.height),
                                       std::max(left->height, part.box.height)))
        return true;
      left = &part.box;
    }
    return false;
  };
  const auto is_large = [&](const Region& part) { return part.area >= region.area / 10; };
  const auto is_figure = [&](const Region& part) {
    return part.box.height >= std::max(kLeastHeight, region.box.height / 5) && 6 * part.box.width >= part.box.height;
  };
  return any_two(is_large, [](int gap, int, int taller) { return gap > 0.25 * taller; }) ||
         (only_value && any_two(is_figure, [](int gap, int shorter, int taller) {
            return gap > 0.03 * taller || shorter > 0.75 * taller;
          }));
}

/// For each value, the rows in which a thin strip of another lies between it and the background, on its left and right.
std::map<std::uint16_t, std::array<int, 2>> find_rims(const Numbers& numbers) {
  struct Run {
    std::uint16_t value;
    int length;
  };
  std::map<std::uint16_t, std::array<int, 2>> rims;
  Run first{}, strip{};
  for_each_run(numbers, [&](const Box& box, std::uint16_t value) {
    const Run last{value, box.width};
    if (box.x == 0) first = strip = {};
    if (strip.value != 0 && strip.length <= kWidestRim && (first.value == 0) != (last.value == 0)) {
      const Run& inner = first.value == 0 ? last : first;
      if (inner.length > strip.length) ++rims[inner.value][first.value == 0 ? 0 : 1];
    }
    first = std::exchange(strip, last);
  });
  return rims;
}

[[noreturn]] void refuse(const StoredMap& stored, std::uint16_t value, std::string_view symptom, const fs::path& file) {
  const Rgb colour = stored.true_colour && value < stored.colours.size() ? stored.colours[value] : Rgb{};
  throw Error(
      formatted("{} does not hold instances: its {} {}. Each person needs a number or colour of their own, and "
                "the background 0; if that is so already, pass --trust-masks",
                file.string(),
                stored.true_colour ? formatted("colour #{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue)
                                   : formatted("value {}", value),
                symptom));
}

/// Simulators and tracking benchmarks put an object's class into its value.
void refuse_class_codes(const StoredMap& stored, std::span<const Region> regions, const fs::path& file) {
  constexpr std::string_view kMend =
      "put label maps into a folder called semantic, and say with --labels which of their values is a person";
  constexpr int kCarlaClasses = 29;
  if (stored.true_colour && stored.colours.size() > 2 && !std::ranges::contains(stored.numbers.pixels, 0) &&
      std::ranges::all_of(stored.colours, [](Rgb colour) { return colour.red < kCarlaClasses; })) {
    throw Error(formatted("{} looks like CARLA's instance camera, whose red is the class; {}", file.string(), kMend));
  }
  const auto is_coded = [](const Region& region) { return region.id % kInstancesPerClass < 250 && region.id < 34000; };
  if (!stored.true_colour && std::ranges::all_of(regions, is_coded) &&
      regions.front().id / kInstancesPerClass != regions.back().id / kInstancesPerClass) {
    throw Error(formatted("{} holds {} and {}, which look like class * 1000 + index, as in MOTS and Cityscapes; {}",
                          file.string(), regions.front().id, regions.back().id, kMend));
  }
}

void require_single_people(const StoredMap& stored, std::span<const Region> regions, const fs::path& file) {
  if (regions.empty()) return;
  const Numbers& numbers = stored.numbers;
  refuse_class_codes(stored, regions, file);
  if (const std::uint16_t value = value_around(numbers).value_or(0); value != 0)
    refuse(stored, value, "surrounds the frame, as a background does", file);
  auto rims = find_rims(numbers);
  for (const Region& region : regions) {
    const Box& box = region.box;
    if (box.width == numbers.width && box.width > 1.5 * box.height)
      refuse(stored, region.id, "spans the whole frame", file);
    if (box.height < kLeastHeight) continue;
    if (region.area < 0.02 * box.area()) refuse(stored, region.id, "is scattered, as in a smoothed mask", file);
    if (std::ranges::min(rims[region.id]) >= box.height / 5)
      refuse(stored, region.id, "has a rim of another, as when a mask is outlined or is resized with interpolation",
             file);
    if (has_separate_figures(numbers, region, regions.size() == 1))
      refuse(stored, region.id, "covers several figures, as a class does", file);
  }
}

}  // namespace

InstanceMap people_from_mask(StoredMap stored, bool trusted, const fs::path& file) {
  if (!stored.alpha.empty()) apply_alpha(stored, file);
  std::vector<Region> regions = find_regions(stored.numbers);
  std::erase_if(regions, [](const Region& region) { return region.id == 0; });
  // Beside people numbered 1 to N, 255 marks their outlines, as in Pascal VOC.
  if (const std::size_t count = regions.size(); count > 1 && count < 255 && regions.back().id == 255 &&
                                                regions[count - 2].id == count - 1 &&
                                                value_around(stored.numbers) != 255) {
    regions.pop_back();
    std::ranges::replace(stored.numbers.pixels, 255, 0);
  }
  InstanceIds ids;
  std::vector<std::uint16_t> renumbered(regions.empty() ? 1 : regions.back().id + 1);
  for (const Region& region : regions) renumbered[region.id] = ids.take(label::kPerson, region.id, file);
  if (!trusted) require_single_people(stored, regions, file);
  return convert_pixels<std::uint16_t>(stored.numbers, [&](std::uint16_t number) { return renumbered[number]; });
}

InstanceMap objects_from_mask(const StoredMap& stored, int first, const LabelMap& labels, bool trusted,
                              const fs::path& file) {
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
  // Ids in Cityscapes' code show by themselves that people were told apart.
  for (const Region& region : trusted || first > 255 ? std::vector<Region>() : find_regions(stored.numbers)) {
    const auto found = renumbered.find(region.id);
    if (found != renumbered.end() && is_person(found->second) && has_separate_figures(stored.numbers, region, false))
      refuse(stored, region.id, "covers several figures, as a class does", file);
  }
  InstanceMap instances = convert_pixels<std::uint16_t>(labels, std::identity{});
  for_each_run(stored.numbers, [&](const Box& run, std::uint16_t number) {
    if (const auto found = renumbered.find(number); found != renumbered.end()) fill(instances, run, found->second);
  });
  return instances;
}

}  // namespace pmc
