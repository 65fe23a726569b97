// Every fit is by medians, since the people include children, and some stand on steps or bridges.
#include "pmc/train/augment/heights.hpp"

#include <cmath>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/statistics.hpp"

namespace pmc {
namespace {

/// Pairs or cars that it takes to trust a median.
constexpr std::size_t kEnough = 10;
/// Standard deviations of what a figure implies: by its height, by its distance from the spot in rows and in columns,
/// and at the least.
constexpr double kPersonNoise = 0.08, kCarNoise = 0.25, kRowNoise = 0.3, kColumnNoise = 0.02, kLeastNoise = 0.005;
constexpr double kDeviationsPerMedianError = 1.4826;

double squared(double value) { return value * value; }

std::vector<Figure> people_among(std::vector<Figure> figures) {
  std::erase_if(figures, [](const Figure& figure) { return figure.is_car; });
  return figures;
}

/// Of the lines through pairs whose rows differ by enough to say something.
void add_slopes(std::span<const Figure> people, std::vector<double>& slopes) {
  constexpr std::size_t kPartners = 16;
  for (std::size_t first = 0; first < people.size(); ++first) {
    for (std::size_t second = first + 1; second < people.size(); second += 1 + people.size() / kPartners) {
      const Figure &a = people[first], &b = people[second];
      if (std::abs(a.foot - b.foot) > 0.1 * (a.height + b.height))
        slopes.push_back((a.height - b.height) / (a.foot - b.foot));
    }
  }
}

}  // namespace

std::vector<Figure> find_figures(const Scene& scene) {
  constexpr int kLeastRows = 16;
  std::vector<Figure> figures;
  const auto add = [&, rows = static_cast<double>(scene.frame.bounds().height)](const Box& box, bool is_car) {
    if (box.height >= kLeastRows)
      figures.push_back({(box.x + box.width / 2.0) / rows, box.bottom() / rows, box.height / rows, is_car});
  };
  for (const PersonBox& person : scene.people) {
    if (person.kind != PersonKind::pedestrian) continue;
    const Region* const seen = is_instance(person.instance) ? scene.frame.region(person.instance) : nullptr;
    const bool whole =
        is_upright(person.full) && (seen != nullptr ? scene.stands_in_view(*seen) : scene.is_inside(person.full));
    if (whole || scene.box_source == BoxSource::citypersons) add(person.full, false);
  }
  for (const Region& region : scene.frame.regions) {
    if (is_instance(region.id) && label_of(region.id) == label::kCar && scene.stands_in_view(region))
      add(region.box, true);
  }
  return figures;
}

HeightModel::HeightModel(std::span<const std::vector<Figure>> frames, const std::string& origin) {
  std::vector<Figure> everybody;
  std::vector<double> within_frames, across_frames;
  for (const std::vector<Figure>& figures : frames) {
    const std::vector<Figure> people = people_among(figures);
    add_slopes(people, within_frames);
    everybody.insert(everybody.end(), people.begin(), people.end());
  }
  add_slopes(everybody, across_frames);
  if (across_frames.empty()) {
    throw Error(
        formatted("{} has too few people who stand in full view, at different distances, to learn heights from "
                  "({}); pass --shapes-from with a data set that has more",
                  origin, everybody.size()));
  }
  line_slope_ = std::max(median(across_frames), 0.0);
  slope_ = within_frames.size() >= kEnough ? std::max(median(within_frames), 0.0) : line_slope_;

  std::vector<double> offsets;
  for (const Figure& person : everybody) {
    feet_.push_back(person.foot);
    offsets.push_back(person.height - line_slope_ * person.foot);
  }
  line_offset_ = median(offsets);
  for (double& offset : offsets) offset = std::abs(offset - line_offset_);
  line_deviation_ = std::max(kDeviationsPerMedianError * median(offsets), kLeastNoise);
  fit_cars(frames);
  fit_scatter(frames);
}

void HeightModel::fit_cars(std::span<const std::vector<Figure>> frames) {
  std::vector<double> ratios;
  for (const std::vector<Figure>& figures : frames) {
    const std::vector<Figure> people = people_among(figures);
    for (const Figure& car : figures) {
      if (car.is_car) ratios.push_back(predict(people, car.x, car.foot) / car.height);
    }
  }
  if (ratios.size() >= kEnough) person_per_car_ = std::max(median(ratios), 0.0);
}

void HeightModel::fit_scatter(std::span<const std::vector<Figure>> frames) {
  for (const std::vector<Figure>& figures : frames) {
    for (std::size_t index = 0; index < figures.size(); ++index) {
      const double predicted = figures[index].is_car ? 0 : predict_left_out(figures, index);
      if (predicted > 0) scatter_.push_back(figures[index].height / predicted);
    }
  }
  if (scatter_.empty()) scatter_ = {1};
  // The tails are people who were not on the ground where they seemed to be.
  const double low = quantile(scatter_, 0.1), high = quantile(scatter_, 0.9);
  std::erase_if(scatter_, [&](double ratio) { return ratio < low || ratio > high; });
}

// Each estimate is weighted by its precision, and then less the more it disagrees with the rest.
double HeightModel::predict(std::span<const Figure> witnesses, double x, double foot) const {
  double mean = 0;
  for (int round = 0; round < 5; ++round) {
    double sum = 0, weights = 0;
    const auto add = [&](double height, double variance) {
      const double weight = 1 / (variance + (round == 0 ? 0 : squared(height - mean) / 2));
      sum += weight * height;
      weights += weight;
    };
    add(line(foot), squared(line_deviation_));
    for (const Figure& witness : witnesses) {
      if (witness.is_car && person_per_car_ == 0) continue;
      const double height = witness.height * (witness.is_car ? person_per_car_ : 1), rows = foot - witness.foot;
      add(height + slope_ * rows, squared(height * (witness.is_car ? kCarNoise : kPersonNoise)) +
                                      squared(kRowNoise * rows) + squared(kColumnNoise * (x - witness.x)) +
                                      squared(kLeastNoise));
    }
    mean = sum / weights;
  }
  return mean;
}

double HeightModel::predict_left_out(std::vector<Figure> figures, std::size_t index) const {
  const Figure person = figures[index];
  figures.erase(figures.begin() + static_cast<std::ptrdiff_t>(index));
  return predict(figures, person.x, person.foot);
}

}  // namespace pmc
