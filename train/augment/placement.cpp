// Places are drawn at random until one passes every rule: the cheap rules on a point first, the rest on a whole body.
#include "pmc/train/augment/placement.hpp"

#include <cmath>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/maps.hpp"

namespace pmc {
namespace {

constexpr int kPointsTried = 20'000, kBodiesTried = 500;
/// Looks can deceive, so a spot that takes long to find is more likely a mistake than the frame's only ground.
constexpr int kPointsTriedByLook = 1000;

/// The search in one scene.
class Search {
 public:
  Search(const Scene& scene, const Habits& habits, const PlacementOptions& options, Depth& depth, Random& random)
      : scene_(scene),
        frame_(scene.frame),
        habits_(habits),
        options_(options),
        random_(random),
        depth_(depth),
        figures_(find_figures(scene)) {
    depth_.look_at(scene);
    if (!scene.labelled) own_grounds_ = looks_under(scene, figures_);
    for (const Region& region : frame_.regions) ids_.reserve(region.id);
    for (const std::uint16_t id : frame_.annotation_ids) ids_.reserve(id);
    for (const PersonBox& person : scene.people) {
      ids_.reserve(person.instance);
      // Elsewhere, one box goes around all of a frame's crowds and the street between them.
      const bool is_tight_group = person.kind == PersonKind::group && scene.box_source == BoxSource::citypersons;
      if (person.kind == PersonKind::ignore || is_tight_group) ignored_.push_back(person.full);
    }
  }

  std::optional<NewPerson> next() {
    const int most_points = scene_.labelled ? kPointsTried : kPointsTriedByLook;
    for (int points = 0, bodies = 0; points < most_points && bodies < kBodiesTried; ++points) {
      const std::optional<Spot> spot = draw_spot();
      if (!spot) continue;
      ++bodies;
      std::optional<Mask> shape = habits_.shapes.draw(spot->height, random_);
      if (!shape) continue;
      const Box box{spot->x - shape->width / 2, spot->foot - shape->height, shape->width, shape->height};
      if (std::optional<NewPerson> person = fit({box, std::move(*shape)})) {
        person->box.instance = ids_.take(label::kPerson, 0, "placing people");
        depth_.add(person->visible, spot->foot);
        return person;
      }
    }
    return std::nullopt;
  }

 private:
  /// `foot` is the first row below the body.
  struct Spot {
    int x, foot, height;
  };

  std::optional<Spot> draw_spot() {
    const double rows = frame_.image.height;
    const int x = static_cast<int>(random_.below(frame_.image.width));
    // Mostly near the rows that real people stand on. Labels make it safe to try any row, as unusual heights need.
    const bool anywhere = scene_.labelled && random_.chance(0.1);
    const double usual = habits_.heights.draw_foot(random_);
    const double row = anywhere ? random_.uniform() : usual + (scene_.labelled ? 0.02 : 0.05) * random_.normal();
    const int foot = static_cast<int>(row * rows);
    if (!frame_.image.bounds().contains(x, foot)) return std::nullopt;
    const double height =
        rows * habits_.heights.predict(figures_, x / rows, foot / rows) * habits_.heights.draw_scatter(random_);
    if (!options_.height.holds(std::round(height))) return std::nullopt;
    const Spot spot{x, foot, static_cast<int>(std::lround(height))};
    if (!supports(x, foot, spot.height)) return std::nullopt;
    const std::vector<Look>& grounds = own_grounds_.empty() ? habits_.grounds : own_grounds_;
    if (!scene_.labelled && !looks_like_ground(scene_, x, foot, spot.height, grounds)) return std::nullopt;
    return spot;
  }

  bool is_walkable(int x, int y) const {
    const std::uint8_t of = frame_.labels.at(x, y);
    return scene_.labelled ? of == label::kRoad || of == label::kSidewalk : of == label::kUnlabeled;
  }

  /// Whether a foot can be here: on ground that is seen, or that is seen on both sides of the vehicles that hide it.
  bool supports(int x, int y, int height) const {
    if (is_walkable(x, y)) return true;
    if (!scene_.labelled || options_.visibility.low >= PlacementOptions::kReasonable) return false;
    return depth_.is_behind_vehicle(x, y, height) && std::ranges::all_of(std::array{-1, 1}, [&](int step) {
             int end = x;
             while (frame_.image.bounds().contains(end + step, y) && has_instances(frame_.labels.at(end, y)))
               end += step;
             return is_walkable(end, y);
           });
  }

  bool stands(const Patch& body) const {
    const int ankles = body.box.bottom() - 1 - body.box.height / 20;
    bool supported = true;
    body.for_each_pixel([&](int x, int y) {
      supported = supported && (y < ankles || (supports(x, y, body.box.height) && supports(x, y + 1, body.box.height)));
    });
    return supported;
  }

  std::optional<NewPerson> fit(const Patch& body) const {
    const Box full = full_box(body.box);
    const auto shares = [&](double part) {
      return [&body, part](const Box& other) { return intersection(body.box, other).area() > part * body.box.area(); };
    };
    if (!options_.height.holds(body.box.height) || intersection(body.box, frame_.bounds()) != body.box)
      return std::nullopt;
    // Without a mask, an object can neither hide anyone nor be hidden.
    if (std::ranges::any_of(scene_.unmasked, shares(0)) || std::ranges::any_of(ignored_, shares(0.25)) || !stands(body))
      return std::nullopt;
    std::optional<Patch> visible = depth_.visible_part(body);
    if (!visible) return std::nullopt;
    const PersonBox box{PersonKind::pedestrian, 0, full, intersection(full, visible->box)};
    const double share = 1.0 * visible->area() / body.area();
    if (box.visible.empty() || !options_.visibility.holds(share) || !options_.visibility.holds(box.visibility()))
      return std::nullopt;
    return NewPerson{box, std::move(*visible), share};
  }

  const Scene& scene_;
  const Frame& frame_;
  const Habits& habits_;
  const PlacementOptions& options_;
  Random& random_;
  Depth& depth_;
  std::vector<Figure> figures_;
  /// The ground under the frame's own people, which tells more than that under the data set's.
  std::vector<Look> own_grounds_;
  std::vector<Box> ignored_;
  InstanceIds ids_;
};

}  // namespace

void validate(const PlacementOptions& options) {
  const auto check = [](std::string_view option, auto range, double least, double most) {
    const double low = range.low, high = range.high;
    if (least <= low && low <= high && high <= most) return;
    throw Error(formatted("{} {:.15g} {:.15g} is impossible; give the least and then the most, from {} to {}", option,
                          low, high, least, most));
  };
  check("--people", options.people, 1, 100);
  check("--heights", options.height, 8, 8192);
  check("--visibility", options.visibility, 0, 1);
}

std::vector<NewPerson> Placer::place(const Scene& scene, std::uint64_t attempt) {
  Random random(seed_, "place", {attempt});
  const auto [least, most] = options_.people;
  const int wanted = least + static_cast<int>(random.below(most - least + 1));
  Search search(scene, habits_, options_, depth_, random);
  std::vector<NewPerson> people;
  while (std::ssize(people) < wanted) {
    std::optional<NewPerson> person = search.next();
    if (!person) break;
    people.push_back(std::move(*person));
  }
  if (std::ssize(people) < least) people.clear();
  return people;
}

}  // namespace pmc
