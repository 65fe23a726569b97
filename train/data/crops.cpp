#include "pmc/train/data/crops.hpp"

#include <cstdlib>
#include <list>

#include "pmc/engine/file.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/crop_store.hpp"
#include "pmc/train/data/in_order.hpp"
#include "pmc/train/image/resize.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr double kLargestZoom = 1.22;
/// Raise it when the same files would give other crops, so that caches are cut again.
constexpr int kCropVersion = 2;

struct NamedCrop {
  std::string name;
  std::vector<CropPixel> pixels;
};
/// The one or two crops of each person.
using People = std::vector<std::vector<NamedCrop>>;

/// Drawn from (H, 1.22 H].
int zoomed_side(const std::string& frame_name, const Region& person) {
  const int height = person.box.height;
  const int choices = std::max(static_cast<int>(kLargestZoom * height) - height, 1);
  return height + 1 + static_cast<int>(Random(stable_hash(frame_name), "zoom", {person.id}).below(choices));
}

People cut_people(const Frame& frame, const std::string& frame_name, const CropRule& rule) {
  People people;
  for (const Region& person : frame.regions) {
    if (!is_person(person.id) || !rule.takes(person.box.height)) continue;
    const auto crop_with = [&](int side) {
      return cut_crop(frame, crop_window(person.box, std::max(side, rule.size), frame.image.bounds()), person.id,
                      rule.size);
    };
    const std::string name = formatted("{}_{}", frame_name, person.id);
    std::vector<NamedCrop>& crops = people.emplace_back();
    crops.push_back({name, crop_with(person.box.height)});
    if (rule.zoomed_copy) crops.push_back({name + "_zoomed", crop_with(zoomed_side(frame_name, person))});
  }
  return people;
}

/// Named by what was asked for and not by the files' state, so that new crops replace stale ones.
fs::path cache_file(const fs::path& folder, const Dataset& dataset, Split split, const CropRule& rule,
                    std::size_t limit) {
  const std::string request = formatted("{} {} {} {} {}", fs::canonical(dataset.root()).string(), rule.min_height,
                                        rule.max_height, rule.zoomed_copy, limit);
  return folder / formatted("{:016x}-{}-{}.crops", stable_hash(request), split_name(split), rule.size);
}

/// A set that is being cut.
struct Cutting {
  Cutting(std::size_t set, const CropRule& wanted, const std::optional<fs::path>& file)
      : index(set), rule(wanted), writer(wanted.size, file) {}

  std::size_t index;
  CropRule rule;
  CropWriter writer;
  std::size_t people = 0;
};

void cut_all(const Dataset& dataset, Split split, std::list<Cutting>& sets, const CropOptions& options) {
  const std::span<const FrameSource> sources = dataset.frames(split);
  const auto cut_frame = [&](std::size_t index) {
    const Frame frame = dataset.read(sources[index]);
    std::vector<People> by_set;
    by_set.reserve(sets.size());
    for (const Cutting& set : sets) by_set.push_back(cut_people(frame, sources[index].name, set.rule));
    return by_set;
  };
  produce_in_order(sources.size(), options.threads, cut_frame,
                   [&](std::size_t index, const std::vector<People>& by_set) {
                     auto people = by_set.begin();
                     for (Cutting& set : sets) {
                       for (const std::vector<NamedCrop>& person : *people++) {
                         if (set.people == options.limit) break;
                         ++set.people;
                         for (const NamedCrop& crop : person) set.writer.add(crop.name, crop.pixels);
                       }
                     }
                     if (options.progress) options.progress(index + 1, sources.size());
                     return std::ranges::any_of(sets, [&](const Cutting& set) { return set.people < options.limit; });
                   });
}

}  // namespace

std::string CropRule::heights() const {
  return max_height == with_tall_people().max_height ? formatted("{} pixels tall or more", min_height)
                                                     : formatted("{} to {} pixels tall", min_height, max_height);
}

CropRule crop_rule(int size) {
  if (size >= 256) return {size, 150, 1024, true};
  if (size >= 128) return {size, 100, 1024, false};
  return {size, std::min(size, 64), 256, false};
}

Box crop_window(const Box& person, int side, const Box& frame) {
  const auto start = [side](int low, int length, int room) {
    // The shifts round down, also below zero.
    return side > room ? (room - side) >> 1 : std::clamp(low + ((length - side) >> 1), 0, room - side);
  };
  return {start(person.x, person.width, frame.width), start(person.y, person.height, frame.height), side, side};
}

std::vector<CropPixel> cut_crop(const Frame& frame, const Box& window, std::uint16_t id, int size) {
  const Image image = resize(cut(frame.image, window), size, size);
  // The maps take the nearest pixel, and repeat their edges as cut() does.
  const auto under = [&](int at, int start, int side, int room) {
    return std::clamp(start + nearest_pixel(at, side, size), 0, room - 1);
  };
  std::vector<int> columns(size);
  for (int x = 0; x < size; ++x) columns[x] = under(x, window.x, window.width, frame.instances.width);

  std::vector<CropPixel> crop(image.pixels.size());
  std::vector<std::uint16_t> seen;
  const Rgb* colour = image.pixels.data();
  CropPixel* pixel = crop.data();
  int last_instance = -1;
  std::uint16_t region = 0;
  for (int y = 0; y < size; ++y) {
    const int row = under(y, window.y, window.height, frame.instances.height);
    const std::span<const std::uint8_t> labels = frame.labels.row(row);
    const std::span<const std::uint16_t> instances = frame.instances.row(row);
    for (const int column : columns) {
      if (const std::uint16_t instance = instances[column]; instance != last_instance) {
        const std::size_t number = std::ranges::find(seen, instance) - seen.begin();
        if (number == seen.size()) seen.push_back(instance);
        region = static_cast<std::uint16_t>(number | (instance == id ? CropPixel::kPersonBit : 0));
        last_instance = instance;
      }
      *pixel++ = {colour->red, colour->green, colour->blue, labels[column], region};
      ++colour;
    }
  }
  return crop;
}

void mirror(std::span<CropPixel> crop, int size) {
  for (std::size_t row = 0; row < crop.size(); row += size) std::ranges::reverse(crop.subspan(row, size));
}

void shift(std::span<const CropPixel> crop, int size, int right, int down, std::span<CropPixel> moved) {
  const int first = std::max(right, 0), end = size + std::min(right, 0);
  for (int y = 0; y < size; ++y) {
    const int row = std::clamp(y - down, 0, size - 1);
    const std::span from = crop.subspan(row * size, size);
    const std::span to = moved.subspan(y * size, size);
    std::ranges::copy(from.subspan(first - right, end - first), &to[first]);
    // A copy of the person outside the mask would show the generator what to paint.
    const auto found = std::ranges::find_if_not(from, &CropPixel::is_person);
    CropPixel background = found == from.end() ? CropPixel{} : *found;
    const auto fill = [&](int low, int high) {
      for (int x = low; x < high; ++x) {
        if (const CropPixel& pixel = from[std::clamp(x - right, 0, size - 1)]; !pixel.is_person()) background = pixel;
        to[x] = background;
      }
    };
    fill(0, row == y - down ? first : end);
    fill(end, size);
  }
}

Image to_image(std::span<const CropPixel> crop, int size) {
  Image image(size, size);
  std::ranges::transform(crop.first(image.pixels.size()), image.pixels.begin(),
                         [](const CropPixel& pixel) { return Rgb{pixel.red, pixel.green, pixel.blue}; });
  return image;
}

int CropSet::size() const { return store_->size(); }
std::size_t CropSet::count() const { return store_->count(); }
std::span<const CropPixel> CropSet::operator[](std::size_t index) const { return store_->crop(index); }
std::string CropSet::name(std::size_t index) const { return store_->name(index); }
std::uint64_t CropSet::fingerprint() const { return store_->fingerprint(); }

std::vector<CropSet> load_crops(const Dataset& dataset, Split split, std::span<const CropRule> rules,
                                const CropOptions& options) {
  dataset.require_files(split);
  const std::uint64_t stamp = options.cache_folder ? dataset.stamp(split) + kCropVersion : 0;
  std::vector<std::shared_ptr<const CropStore>> stores(rules.size());
  std::list<Cutting> missing;
  for (std::size_t index = 0; index < rules.size(); ++index) {
    CropRule rule = rules[index];
    rule.zoomed_copy &= split == Split::train;
    std::optional<fs::path> file;
    if (options.cache_folder) {
      file = cache_file(*options.cache_folder, dataset, split, rule, options.limit);
      stores[index] = CropStore::open(*file, rule.size, stamp);
    }
    if (!stores[index]) missing.emplace_back(index, rule, file);
  }
  if (!missing.empty()) cut_all(dataset, split, missing, options);
  for (Cutting& set : missing) stores[set.index] = set.writer.finish(stamp);
  return {stores.begin(), stores.end()};
}

fs::path default_cache_folder() {
  if (fs::path folder = user_cache_folder(); !folder.empty()) return folder;
  throw Error("there is no place for the crop cache; set XDG_CACHE_HOME or HOME to a folder");
}

}  // namespace pmc
