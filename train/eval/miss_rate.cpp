#include "pmc/train/eval/miss_rate.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "pmc/engine/random.hpp"
#include "pmc/train/statistics.hpp"

namespace pmc {
namespace {

constexpr std::size_t kDetectionsPerFrame = 1000;
constexpr double kLeastOverlap = 0.5;
/// A detection a little outside the subset's heights may still match somebody inside.
constexpr double kHeightMargin = 1.25;
/// Rounded as in the official script, which matters when a count falls on one.
constexpr std::array kFalseAlarmsPerFrame{0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1.0};

bool counts(const TrueBox& truth, const Subset& subset) {
  return !truth.ignored && truth.height >= subset.min_height && truth.height <= subset.max_height &&
         truth.visibility >= subset.min_visibility && truth.visibility <= subset.max_visibility;
}

/// Removes the box that overlaps `found` most, and of equals the last, if any overlaps enough.
bool take_match(std::vector<Rectangle>& unmatched, const Rectangle& found) {
  auto best = unmatched.end();
  double most = kLeastOverlap;
  for (auto truth = unmatched.begin(); truth != unmatched.end(); ++truth) {
    const double shared = shared_area(found, *truth), overlap = shared / (found.area() + truth->area() - shared);
    if (overlap >= most) std::tie(best, most) = std::pair(truth, overlap);
  }
  if (best == unmatched.end()) return false;
  unmatched.erase(best);
  return true;
}

}  // namespace

MissCurve::MissCurve(const Truth& truth, const Detections& detections, const Subset& subset) {
  for (std::size_t frame = 0; frame < truth.frames.size(); ++frame) {
    std::vector<Rectangle> unmatched, ignored;
    for (const TrueBox& box : truth.frames[frame].boxes) (counts(box, subset) ? unmatched : ignored).push_back(box.box);
    pedestrians_.push_back(static_cast<int>(unmatched.size()));
    const std::span<const Detection> all = detections[frame];
    for (const Detection& found : all.first(std::min(all.size(), kDetectionsPerFrame))) {
      const Rectangle& box = found.box;
      if (box.height < subset.min_height / kHeightMargin || box.height >= subset.max_height * kHeightMargin) continue;
      const bool hit = take_match(unmatched, box);
      const auto holds = [&](const Rectangle& region) {
        return shared_area(box, region) / box.area() >= kLeastOverlap;
      };
      if (hit || std::ranges::none_of(ignored, holds)) outcomes_.push_back({found.score, frame, hit});
    }
  }
  std::ranges::stable_sort(outcomes_, std::greater{}, &Outcome::score);
}

int MissCurve::pedestrians() const { return std::reduce(pedestrians_.begin(), pedestrians_.end()); }

std::optional<double> MissCurve::miss_rate(std::span<const int> copies) const {
  const double total = std::inner_product(pedestrians_.begin(), pedestrians_.end(), copies.begin(), 0.0);
  if (total == 0) return std::nullopt;
  double hits = 0, false_alarms = 0, product = 1;
  auto next = outcomes_.begin();
  for (const double allowed : kFalseAlarmsPerFrame) {
    for (; next != outcomes_.end(); ++next) {
      if (!next->hit && (false_alarms + copies[next->frame]) / static_cast<double>(frames()) > allowed) break;
      (next->hit ? hits : false_alarms) += copies[next->frame];
    }
    product *= 1 - hits / total;
  }
  return 100 * std::pow(product, 1.0 / kFalseAlarmsPerFrame.size());
}

std::optional<Estimate> compare(const MissCurve& first, const MissCurve& second, int resamples, std::uint64_t seed) {
  const std::optional<double> before = first.miss_rate(), after = second.miss_rate();
  if (!before || !after) return std::nullopt;
  std::vector<double> differences;
  Random random(seed, "bootstrap");
  // A draw may hold nobody of a rare subset. It has somebody with a chance of at least 1 - 1/e.
  while (std::ssize(differences) < resamples) {
    std::vector<int> copies(first.frames());
    for (std::size_t draw = 0; draw < copies.size(); ++draw) ++copies[random.below(copies.size())];
    const std::optional<double> from = first.miss_rate(copies), to = second.miss_rate(copies);
    if (from && to) differences.push_back(*to - *from);
  }
  return Estimate{*after - *before, quantile(differences, 0.025), quantile(differences, 0.975)};
}

}  // namespace pmc
