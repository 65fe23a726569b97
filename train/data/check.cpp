#include "pmc/train/data/check.hpp"

#include <atomic>
#include <map>
#include <ranges>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/data/coco.hpp"
#include "pmc/train/data/crops.hpp"
#include "pmc/train/data/in_order.hpp"
#include "pmc/train/image/sheet.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

constexpr int kTileSize = 128;
constexpr std::size_t kSheetPeople = 30, kPeoplePerRow = 5;

struct Inspection {
  std::vector<Region> regions;
  std::vector<std::string> faults;
  std::size_t pedestrian_boxes = 0, without_mask = 0;
  /// Of the frame's tallest person, if any.
  std::vector<CropPixel> crop;
};

std::size_t count_without_mask(const FrameSource& source, const Frame& frame) {
  const auto is_unseen = [&](std::uint16_t id) { return id == 0 || frame.region(id) == nullptr; };
  if (std::ranges::none_of(frame.annotation_ids, is_unseen)) return 0;
  const nlohmann::json content = coco_content(source, frame.bounds());
  std::size_t count = 0;
  for (const auto [index, id] : std::views::enumerate(frame.annotation_ids)) {
    count += is_unseen(id) && content["labels"][index] == label::kPerson &&
             !coco_flag(content["annotations"][index], "iscrowd");
  }
  return count;
}

Inspection inspect(const Dataset& dataset, const CityPersons* citypersons, const FrameSource& source, bool with_crop) {
  Inspection found;
  const Frame frame = dataset.inspect(source, Dataset::Parts::all, found.faults);
  try {
    if (citypersons != nullptr) {
      found.pedestrian_boxes =
          std::ranges::count(citypersons->boxes(source, frame), PersonKind::pedestrian, &PersonBox::kind);
    }
  } catch (const Error& fault) {
    found.faults.emplace_back(fault.what());
  }
  if (!found.faults.empty()) return found;
  found.regions = frame.regions;
  found.without_mask = count_without_mask(source, frame);
  if (!with_crop) return found;
  const auto height = [](const Region& region) { return is_person(region.id) ? region.box.height : 0; };
  const auto tallest = std::ranges::max_element(frame.regions, {}, height);
  if (!frame.image.empty() && tallest != frame.regions.end() && crop_rule(16).min_height <= height(*tallest)) {
    const int side = std::clamp(tallest->box.height, kPaperSizes.front(), crop_rule(kPaperSizes.back()).max_height);
    found.crop = cut_crop(frame, crop_window(tallest->box, side, frame.image.bounds()), tallest->id, kTileSize);
  }
  return found;
}

void count(SplitReport& report, const Inspection& found) {
  report.faulty_frames += !found.faults.empty();
  report.pedestrian_boxes += found.pedestrian_boxes;
  report.persons += found.without_mask;
  report.without_mask += found.without_mask;
  for (const Region& region : found.regions) {
    report.frames_with_crowd += region.id == label::kPerson;
    report.riders += is_instance(region.id) && label_of(region.id) == label::kRider;
    if (!is_person(region.id)) continue;
    ++report.persons;
    for (std::size_t stage = 0; stage < kPaperSizes.size(); ++stage) {
      const CropRule rule = crop_rule(kPaperSizes[stage]);
      const int height = region.box.height;
      ++(rule.takes(height) ? report.eligible : height < rule.min_height ? report.too_short : report.too_tall)[stage];
    }
  }
}

/// The crop under its labels' colours, with the person to paint in green.
Image overlay(std::span<const CropPixel> crop) {
  Image tile(kTileSize, kTileSize);
  std::ranges::transform(crop, tile.pixels.begin(), [](const CropPixel& pixel) {
    const Rgb tint = (pixel.region & CropPixel::kPersonBit) != 0 ? Rgb{0, 255, 0} : kLabelClasses[pixel.label].colour;
    const auto mix = [](int a, int b) { return static_cast<std::uint8_t>((a + b) / 2); };
    return Rgb{mix(pixel.red, tint.red), mix(pixel.green, tint.green), mix(pixel.blue, tint.blue)};
  });
  return tile;
}

Image draw_sheet(const std::map<std::uint64_t, std::vector<CropPixel>>& crops) {
  std::vector<std::vector<Image>> rows;
  for (const auto& [rank, crop] : crops) {
    if (rows.empty() || rows.back().size() == 2 * kPeoplePerRow) rows.emplace_back();
    rows.back().push_back(to_image(crop, kTileSize));
    rows.back().push_back(overlay(crop));
  }
  return rows.empty() ? Image() : contact_sheet(rows);
}

}  // namespace

DataReport check_dataset(const Dataset& dataset, const std::optional<CityPersons>& citypersons, int threads,
                         const std::function<void(std::size_t, std::size_t)>& progress) {
  DataReport report{.description = dataset.description(), .notes = {dataset.notes().begin(), dataset.notes().end()}};
  const std::size_t total = dataset.frames(Split::train).size() + dataset.frames(Split::val).size();
  std::size_t done = 0;
  // The lowest hashes of the names are an even sample of the frames.
  std::map<std::uint64_t, std::vector<CropPixel>> sample;
  std::atomic<std::uint64_t> highest_wanted = UINT64_MAX;
  for (const Split split : kSplits) {
    if (!dataset.has(split)) continue;
    const std::span<const FrameSource> sources = dataset.frames(split);
    SplitReport counts{.split = split, .frames = sources.size()};
    const CityPersons* const boxes = citypersons && citypersons->covers(sources) ? &*citypersons : nullptr;
    if (citypersons && boxes == nullptr) {
      report.notes.push_back(
          formatted("{}: {} has no boxes for these frames", split_name(split), citypersons->path().string()));
    }
    produce_in_order(
        sources.size(), threads,
        [&](std::size_t index) {
          return inspect(dataset, boxes, sources[index], stable_hash(sources[index].name) <= highest_wanted);
        },
        [&](std::size_t index, Inspection found) {
          count(counts, found);
          counts.frames_without_image += sources[index].image.empty();
          report.faults.insert(report.faults.end(), found.faults.begin(), found.faults.end());
          if (!found.crop.empty()) sample[stable_hash(sources[index].name)] = std::move(found.crop);
          if (sample.size() > kSheetPeople) sample.erase(std::prev(sample.end()));
          if (sample.size() == kSheetPeople) highest_wanted = sample.rbegin()->first;
          if (progress) progress(++done, total);
          return true;
        });
    if (counts.frames_without_image == counts.frames) {
      report.notes.push_back(formatted(
          "{}: the maps of {} frames have no images; they are counted, but training "
          "needs the images{}",
          split_name(split), counts.frames,
          dataset.catalog().cityscapes_instances ? ", which for Cityscapes are in leftImg8bit_trainvaltest.zip" : ""));
    }
    report.splits.push_back(counts);
  }
  report.sheet = draw_sheet(sample);
  return report;
}

std::string DataReport::text() const {
  std::string lines = description + "\n";
  for (const SplitReport& counts : splits) {
    lines += formatted("\n{}: {} frames, {} persons\n", split_name(counts.split), counts.frames, counts.persons);
    for (std::size_t stage = 0; stage < kPaperSizes.size(); ++stage) {
      const CropRule rule = crop_rule(kPaperSizes[stage]);
      lines += formatted("  stage {} ({:3} px) uses {}; skips {} under {} and {} over {} px tall\n", stage + 1,
                         rule.size, counts.eligible[stage], counts.too_short[stage], rule.min_height,
                         counts.too_tall[stage], rule.max_height);
    }
    if (std::ranges::max(counts.too_tall) > 0)
      lines += "  the default preset also uses those who are too tall, scaled down (tall_people)\n";
    if (counts.without_mask > 0) lines += formatted("  skips {} who have no mask\n", counts.without_mask);
    if (counts.riders > 0) lines += formatted("  skips {} riders, who are not pedestrians\n", counts.riders);
    if (counts.frames_with_crowd > 0) {
      lines +=
          formatted("  skips the crowds in {} frames, which are not split into people\n", counts.frames_with_crowd);
    }
    if (counts.pedestrian_boxes > 0) {
      lines += formatted("  has {} CityPersons pedestrians\n", counts.pedestrian_boxes);
    }
    if (counts.faulty_frames > 0) {
      lines += formatted("  {} frames have faults, and their people are not counted\n", counts.faulty_frames);
    }
  }
  if (!notes.empty()) lines += "\n";
  for (const std::string& note : notes) lines += formatted("note: {}\n", note);
  return lines;
}

std::string DataReport::json() const {
  nlohmann::ordered_json report{{"description", description}};
  for (const SplitReport& counts : splits) {
    report[std::string(split_name(counts.split))] = {{"frames", counts.frames},
                                                     {"persons", counts.persons},
                                                     {"without_mask", counts.without_mask},
                                                     {"eligible", counts.eligible},
                                                     {"too_short", counts.too_short},
                                                     {"too_tall", counts.too_tall},
                                                     {"riders", counts.riders},
                                                     {"frames_with_crowd", counts.frames_with_crowd},
                                                     {"frames_without_image", counts.frames_without_image},
                                                     {"faulty_frames", counts.faulty_frames},
                                                     {"pedestrian_boxes", counts.pedestrian_boxes}};
  }
  report["notes"] = notes;
  report["faults"] = faults;
  return json_text(report) + "\n";
}

}  // namespace pmc
