#pragma once

#include <map>
#include <optional>
#include <vector>

#include "pmc/train/augment/scene.hpp"

namespace pmc {

/// What is in front of a new person, and what behind. Of two things on the ground, the one on the lower row is nearer.
class Depth {
 public:
  /// Of each real person, and of each other object, this share of the pixels stays in view.
  static constexpr double kPersonKeeps = 0.5, kObjectKeeps = 0.1;

  /// Comes first. Forgets the scene before but keeps its memory, which is as large as a frame.
  void look_at(const Scene& scene);

  /// The part of `body` that would be seen. Nothing if it would stand in something, if what it overlaps could be on
  /// either side of it, or if it would hide too much of an object or any of another new person.
  std::optional<Patch> visible_part(const Patch& body) const;
  /// Whether this pixel shows a vehicle that stands so much nearer that a person of this height has room behind it.
  bool is_behind_vehicle(int x, int foot, int height) const;
  /// Enters a new person, with the visible part that was returned for it.
  void add(const Patch& visible, int foot);

 private:
  /// An instance, or connected pixels of a class that has none.
  struct Thing {
    std::uint16_t id = 0;
    Box box;
    /// The rows between which it stands. They differ where its base is hidden.
    int farthest = 0, nearest = 0;
    /// How many more of its pixels may be hidden.
    int spare = 0;
  };
  /// Pixels of one id along a row.
  struct Run {
    Box box;
    std::uint16_t id;
    /// An earlier run of the same thing, or itself if it is the first.
    std::size_t parent;
  };
  enum class Side { behind, in_front, unknown };
  static constexpr int kNothing = -1;

  void find_runs();
  void join_runs();
  void find_things();
  void hang_signs();
  Side side_of(int thing, const Box& body) const;
  /// The pixels of `patch` on each thing.
  std::map<int, int> overlaps(const Patch& patch) const;

  const Scene* scene_ = nullptr;
  std::vector<Run> runs_;
  std::vector<Thing> things_;
  /// Indices into things_.
  Raster<int> map_;
};

}  // namespace pmc
