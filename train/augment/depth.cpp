#include "pmc/train/augment/depth.hpp"

namespace pmc {
namespace {

bool is_thing(std::uint16_t id) { return is_furniture(id) || has_instances(label_of(id)); }

bool is_vehicle(std::uint16_t id) { return label_of(id) >= label::kCar; }

/// The ego vehicle and the frame's borders.
bool is_on_the_lens(std::uint8_t of) { return of >= label::kEgoVehicle && of <= label::kOutOfRoi; }

/// Classes that run along the street, and so have a distance of their own in each column.
bool is_barrier(std::uint8_t of) {
  return (of >= label::kBuilding && of <= label::kGuardRail) || of == label::kVegetation;
}

}  // namespace

void Depth::look_at(const Scene& scene) {
  scene_ = &scene;
  find_runs();
  join_runs();
  find_things();
  std::map<std::uint16_t, int> known_feet;
  if (scene.box_source == BoxSource::citypersons) {
    for (const PersonBox& person : scene.people) {
      if (person.kind == PersonKind::pedestrian) known_feet[person.instance] = person.full.bottom();
    }
  }
  for (int index = 0; index < std::ssize(things_); ++index) {
    Thing& thing = things_[index];
    thing.farthest = thing.box.bottom();
    thing.nearest = scene.ground_below(thing.box, [&](int x, int y) { return map_.at(x, y) == index; });
    if (const auto known = known_feet.find(thing.id); known != known_feet.end()) {
      thing.farthest = thing.nearest = std::max(known->second, thing.farthest);
    }
  }
  hang_signs();
}

void Depth::find_runs() {
  runs_.clear();
  const auto add = [&](const Box& box, std::uint16_t id) {
    if (!is_thing(id)) return;
    Run* const last = runs_.empty() ? nullptr : &runs_.back();
    if (last != nullptr && last->id == id && last->box.y == box.y && last->box.right() == box.x) {
      last->box.width += box.width;
    } else {
      runs_.push_back({box, id, runs_.size()});
    }
  };
  for_each_run(scene_->frame.instances, [&](const Box& box, std::uint16_t id) {
    if (is_instance(id)) return add(box, id);
    // Some instance maps leave everything but the instances at 0.
    const std::span<const std::uint8_t> labels = scene_->frame.labels.row(box.y).first(box.right());
    for (int x = box.x, length = 0; x < box.right(); x += length) {
      length = run_length(labels.subspan(x));
      add({x, box.y, length, 1}, labels[x]);
    }
  });
}

/// Joins the runs of each instance, and the connected runs of each class that has none.
void Depth::join_runs() {
  const auto root = [&](std::size_t at) {
    while (runs_[at].parent != at) at = runs_[at].parent = runs_[runs_[at].parent].parent;
    return at;
  };
  const auto join = [&](std::size_t a, std::size_t b) {
    const std::size_t first = root(a), second = root(b);
    runs_[std::max(first, second)].parent = std::min(first, second);
  };
  std::map<std::uint16_t, std::size_t> instances;
  std::size_t above = 0;  // The first run that could touch the current one from above.
  for (std::size_t at = 0; at < runs_.size(); ++at) {
    const Box& box = runs_[at].box;
    const std::uint16_t id = runs_[at].id;
    if (is_instance(id)) join(at, instances.try_emplace(id, at).first->second);
    while (std::pair(runs_[above].box.y, runs_[above].box.right()) < std::pair(box.y - 1, box.x)) ++above;
    for (std::size_t other = above; runs_[other].box.y < box.y && runs_[other].box.x <= box.right(); ++other) {
      if (runs_[other].id == id) join(at, other);
    }
  }
}

void Depth::find_things() {
  things_.clear();
  const LabelMap& labels = scene_->frame.labels;
  map_.width = labels.width;
  map_.height = labels.height;
  map_.pixels.assign(labels.pixels.size(), kNothing);
  for (const Run& run : runs_) {
    const Run& parent = runs_[run.parent];
    if (&parent == &run) things_.push_back({run.id});
    const int index = &parent == &run ? static_cast<int>(things_.size()) - 1 : map_.at(parent.box.x, parent.box.y);
    fill(map_, run.box, index);
    things_[index].box = hull(things_[index].box, run.box);
    things_[index].spare += run.box.width;
  }
  for (Thing& thing : things_) {
    const std::uint8_t of = label_of(thing.id);
    const double keeps = of == label::kPerson || of == label::kRider ? kPersonKeeps
                         : is_furniture(thing.id)                    ? 0
                                                                     : kObjectKeeps;
    thing.spare = static_cast<int>(thing.spare * (1 - keeps));
  }
}

/// A sign or a light stands where the pole does that holds it.
void Depth::hang_signs() {
  for (Thing& sign : things_) {
    if (sign.id != label::kTrafficLight && sign.id != label::kTrafficSign) continue;
    const Box around = intersection(sign.box.grown(2), map_.bounds());
    for (int y = around.y; y < around.bottom(); ++y) {
      for (const int index : map_.row(y).subspan(around.x, around.width)) {
        if (index == kNothing || things_[index].id != label::kPole || things_[index].farthest <= sign.farthest)
          continue;
        sign.farthest = things_[index].farthest;
        sign.nearest = things_[index].nearest;
      }
    }
  }
}

Depth::Side Depth::side_of(int thing, const Box& body) const {
  const Thing& it = things_[thing];
  const int foot = body.bottom(), elbow_room = 1 + body.height / 25;
  if (foot > it.nearest + elbow_room) return Side::behind;
  if (foot >= it.farthest - elbow_room) return Side::unknown;
  if (!is_vehicle(it.id)) return Side::in_front;
  // A vehicle is long. Where it stays above the feet, the person may be beside its far end.
  for (int y = foot; y < it.box.bottom(); ++y) {
    if (std::ranges::count(map_.row(y).subspan(body.x, body.width), thing) > 0) return Side::in_front;
  }
  return Side::unknown;
}

std::map<int, int> Depth::overlaps(const Patch& patch) const {
  std::map<int, int> counts;
  patch.for_each_pixel([&](int x, int y) {
    if (map_.at(x, y) != kNothing) ++counts[map_.at(x, y)];
  });
  return counts;
}

std::optional<Patch> Depth::visible_part(const Patch& body) const {
  std::map<int, bool> hides{{kNothing, false}};
  for (const auto& [thing, pixels] : overlaps(body)) {
    const Side side = side_of(thing, body.box);
    if (side == Side::unknown || (side == Side::behind && pixels > things_[thing].spare)) return std::nullopt;
    hides[thing] = side == Side::in_front;
  }
  const LabelMap& labels = scene_->frame.labels;
  Patch visible = body;
  for (int x = body.box.x; x < body.box.right(); ++x) {
    // A barrier that reaches down to the feet's row is in front, as far up as it goes.
    const std::uint8_t at_feet = labels.at(x, body.box.bottom() - 1);
    bool barred = is_barrier(at_feet);
    for (int y = body.box.bottom() - 1; y >= body.box.y; --y) {
      barred &= labels.at(x, y) == at_feet;
      std::uint8_t& seen = visible.mask.at(x - body.box.x, y - body.box.y);
      if (seen != 0 && (barred || is_on_the_lens(labels.at(x, y)) || hides.at(map_.at(x, y)))) seen = 0;
    }
  }
  return visible.trimmed();
}

bool Depth::is_behind_vehicle(int x, int foot, int height) const {
  const int thing = map_.at(x, foot);
  return thing != kNothing && is_vehicle(things_[thing].id) && things_[thing].farthest >= foot + height / 4;
}

void Depth::add(const Patch& visible, int foot) {
  for (const auto& [thing, pixels] : overlaps(visible)) things_[thing].spare -= pixels;
  visible.for_each_pixel([&](int x, int y) { map_.at(x, y) = static_cast<int>(things_.size()); });
  things_.push_back({.id = label::kPerson, .box = visible.box, .farthest = foot, .nearest = foot});
}

}  // namespace pmc
