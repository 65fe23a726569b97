// COCO's run lengths go down the columns, and alternate from outside to inside. As text, each is stored less the one
// two before it (from the fourth on), signed, in groups of 5 bits from the lowest: a letter is '0' + the group, + 32 if
// another follows.
#include "pmc/train/data/coco_mask.hpp"

#include <algorithm>
#include <cmath>
#include <string>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using nlohmann::json;

constexpr int kGroupBits = 5, kGroupMask = 31, kSignBit = 16, kMoreBit = 32;
constexpr std::size_t kFirstRelativeRun = 3;
/// The length in pixels of all the edges of an object's polygons together. A real outline has some thousands.
constexpr std::int64_t kMaxOutline = std::int64_t{1} << 20U;
/// pycocotools traces an outline on a grid this many times finer than the pixels.
constexpr int kFineness = 5;

std::vector<std::int64_t> runs_from_text(const std::string& text) {
  std::vector<std::int64_t> runs;
  std::int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int group = letter - '0';
    if (group < 0 || group >= 2 * kMoreBit || shift > 30) throw Error("its run lengths are garbled");
    value += std::int64_t{group & kGroupMask} << shift;
    shift += kGroupBits;
    if ((group & kMoreBit) != 0) continue;
    if ((group & kSignBit) != 0) value -= std::int64_t{1} << shift;
    runs.push_back(value + (runs.size() >= kFirstRelativeRun ? runs[runs.size() - 2] : 0));
    value = shift = 0;
  }
  return runs;
}

std::vector<std::int64_t> runs_from_numbers(const json& counts) {
  // Held to what an integer can take. A run that long is refused later.
  const auto to_run = [](double count) { return static_cast<std::int64_t>(std::clamp(count, -1.0, 1e15)); };
  std::vector<std::int64_t> runs;
  std::ranges::transform(counts.get<std::vector<double>>(), std::back_inserter(runs), to_run);
  return runs;
}

std::string text_from_runs(const std::vector<std::int64_t>& runs) {
  std::string text;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    std::int64_t value = runs[index] - (index >= kFirstRelativeRun ? runs[index - 2] : 0);
    for (; value < -kSignBit || value >= kSignBit; value >>= kGroupBits) {
      text += static_cast<char>('0' + kMoreBit + (value & kGroupMask));
    }
    text += static_cast<char>('0' + (value & kGroupMask));
  }
  return text;
}

Patch join(const std::vector<Box>& strips) {
  Patch patch;
  for (const Box& strip : strips) patch.box = hull(patch.box, strip);
  patch.mask = {patch.box.width, patch.box.height};
  for (const Box& strip : strips) fill<std::uint8_t>(patch.mask, strip.moved(-patch.box.x, -patch.box.y), 1);
  return patch;
}

Patch decode_runs(const json& encoded, const Box& frame) {
  if (encoded.at("size") != json{frame.height, frame.width}) {
    throw Error(formatted("its mask's size is {}, but the image's height and width are [{},{}]", encoded["size"].dump(),
                          frame.height, frame.width));
  }
  const json& counts = encoded.at("counts");
  const auto runs = counts.is_string() ? runs_from_text(counts) : runs_from_numbers(counts);
  const auto pixels = static_cast<std::int64_t>(frame.area());
  std::vector<Box> strips;
  std::int64_t at = 0;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (runs[index] < 0 || runs[index] > pixels - at) throw Error("its run lengths go past the image");
    const std::int64_t end = at + runs[index];
    while (index % 2 == 1 && at < end) {
      const int y = static_cast<int>(at % frame.height);
      const int length = static_cast<int>(std::min<std::int64_t>(end - at, frame.height - y));
      strips.push_back({static_cast<int>(at / frame.height), y, 1, length});
      at += length;
    }
    at = end;
  }
  if (at != pixels) throw Error(formatted("its run lengths cover {} of the image's {} pixels", at, pixels));
  return join(strips);
}

/// Adds the columns of the polygon x0, y0, x1, y1, ..., by the even-odd rule. Every rounding is that of pycocotools'
/// rleFrPoly, since detectors are trained and scored on its pixels.
void add_polygon(const std::vector<double>& points, const Box& frame, std::int64_t& steps_left,
                 std::vector<Box>& strips) {
  if (points.size() % 2 != 0) throw Error("a polygon has an odd number of coordinates");
  const auto rounded = [](double at) { return static_cast<int>(at + 0.5); };  // NOLINT(bugprone-incorrect-roundings)
  const auto corner = [&](std::size_t index) {
    const auto fine = [&](double at) { return rounded(kFineness * std::clamp(at, -1e7, 1e7)); };
    return std::array{fine(points[index % points.size()]), fine(points[index % points.size() + 1])};
  };
  std::vector<std::pair<int, int>> crossings;  // Column, row.
  for (std::size_t index = 0; index < points.size(); index += 2) {
    std::array<int, 2> from = corner(index), to = corner(index + 2);
    const int along = std::abs(to[0] - from[0]) >= std::abs(to[1] - from[1]) ? 0 : 1, across = 1 - along;
    if (from[along] > to[along]) std::swap(from, to);
    const int steps = to[along] - from[along];
    steps_left -= steps;
    if (steps_left < 0) throw Error(formatted("its outline is over the limit of {} pixels", kMaxOutline));
    const double slope = static_cast<double>(to[across] - from[across]) / std::max(steps, 1);
    std::array<int, 2> before{}, at{};
    for (int step = 0; step <= steps; ++step, before = at) {
      at[along] = from[along] + step;
      at[across] = rounded(from[across] + slope * step);
      // A crossing is a step over the middle of a column.
      const int left = std::min(at[0], before[0]);
      if (step == 0 || at[0] == before[0] || left % kFineness != kFineness / 2 || left / kFineness >= frame.width)
        continue;
      const double row = (std::min(at[1], before[1]) + 0.5) / kFineness - 0.5;
      crossings.emplace_back(left / kFineness, static_cast<int>(std::ceil(std::clamp<double>(row, 0, frame.height))));
    }
  }
  std::ranges::sort(crossings);
  for (std::size_t index = 0; index + 1 < crossings.size(); index += 2) {
    const auto [column, top] = crossings[index];
    if (const int height = crossings[index + 1].second - top; height > 0) strips.push_back({column, top, 1, height});
  }
}

}  // namespace

Patch decode_segmentation(const json& segmentation, const Box& frame) {
  if (segmentation.empty()) return {};
  try {
    if (segmentation.is_object()) return decode_runs(segmentation, frame);
    std::vector<Box> strips;
    std::int64_t steps_left = kFineness * kMaxOutline;
    const auto add = [&](const json& polygon) {
      add_polygon(polygon.get<std::vector<double>>(), frame, steps_left, strips);
    };
    if (segmentation.at(0).is_number()) {
      add(segmentation);  // Some tools write a single polygon without the list around it.
    } else {
      for (const json& polygon : segmentation) add(polygon);
    }
    return join(strips);
  } catch (const json::exception&) {
    throw Error(R"(its "segmentation" is neither lists of coordinates nor {"size": ..., "counts": ...})");
  }
}

Patch mask_of(const json& annotation, const Box& frame) {
  const auto segmentation = annotation.find("segmentation");
  return segmentation == annotation.end() ? Patch() : decode_segmentation(*segmentation, frame);
}

json encode_segmentation(const Patch& patch, const Box& frame) {
  std::vector<std::int64_t> runs;
  std::int64_t end = 0;  // Of the last run inside.
  for (int x = patch.box.x; x < patch.box.right(); ++x) {
    for (int y = patch.box.y; y < patch.box.bottom(); ++y) {
      if (!patch.covers(x, y)) continue;
      const std::int64_t at = std::int64_t{x} * frame.height + y;
      if (at != end || runs.empty()) runs.insert(runs.end(), {at - end, 0});
      ++runs.back();
      end = at + 1;
    }
  }
  if (const auto rest = static_cast<std::int64_t>(frame.area()) - end; rest > 0) runs.push_back(rest);
  return {{"size", {frame.height, frame.width}}, {"counts", text_from_runs(runs)}};
}

}  // namespace pmc
