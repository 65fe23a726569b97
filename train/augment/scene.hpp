#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "pmc/train/data/citypersons.hpp"
#include "pmc/train/data/dataset.hpp"

namespace pmc {

/// What a data set's boxes come from, and so how they are written for a detector.
enum class BoxSource { masks, citypersons, coco };

/// A frame with every annotation that it has. Both of its maps are there, if only as zeros.
struct Scene {
  Frame frame;
  /// Whether the labels cover the street as well as the objects.
  bool labelled = false;
  BoxSource box_source = BoxSource::masks;
  /// CityPersons' own, or else drawn around the people as far as they are seen.
  std::vector<PersonBox> people;
  /// A COCO data set's annotations, in the order of frame.annotation_ids, each with "bbox", "area" and "iscrowd".
  std::vector<nlohmann::json> coco;
  /// Annotated objects that have no pixels in the maps.
  std::vector<Box> unmasked;
  /// The instances that pmc painted, now or in the run that made this data set.
  std::vector<std::uint16_t> synthetic;
  Split split = Split::train;

  /// Without labels, wherever there is no object.
  bool is_ground(int x, int y) const;
  /// The nearest row that a thing may stand on: the first ground below its lowest pixels, or the frame's end.
  int ground_below(const Box& box, const std::function<bool(int x, int y)>& is_part) const;
  /// Whether the frame's edge cuts nothing off.
  bool is_inside(const Box& box) const;
  /// Whether the instance is wholly inside the frame, and is seen to touch the ground.
  bool stands_in_view(const Region& region) const;
};

/// A frame that has no annotations but its maps, if even those.
Scene scene_of(Frame frame, bool labelled);

/// The scenes of one split. Safe to read from many threads.
class Scenes {
 public:
  /// Uses CityPersons' boxes if they are for this split.
  Scenes(Dataset dataset, Split split, const std::optional<CityPersons>& citypersons);

  const Dataset& dataset() const { return dataset_; }
  Split split() const { return split_; }
  std::span<const FrameSource> sources() const { return dataset_.frames(split_); }
  std::size_t count() const { return sources().size(); }
  BoxSource box_source() const;
  bool is_labelled(const FrameSource& source) const;

  Scene read(std::size_t index, Dataset::Parts parts) const;

 private:
  Dataset dataset_;
  Split split_;
  std::optional<CityPersons> citypersons_;
  /// In an augmented data set, by the frame's name.
  std::map<std::string, std::vector<std::uint16_t>> synthetic_;
};

/// Whether someone with this box can be standing or walking.
inline bool is_upright(const Box& box) { return box.width <= 0.7 * box.height; }

inline nlohmann::json box_json(const Box& box) { return {box.x, box.y, box.width, box.height}; }

}  // namespace pmc
