#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "pmc/train/augment/new_person.hpp"
#include "pmc/train/sample/painter.hpp"

namespace pmc {

class Composer;
class Placer;
struct Habits;

/// Where people stand, how tall they are there, and their silhouettes, as a data set's training split shows them.
/// It never changes, so any number of threads may use it at once. Copies share what was learnt.
class PlacementModel {
 public:
  /// Reads all the split's maps, with 0 threads on every core. Throws Error if the options are impossible, or if too
  /// few people stand in full view.
  explicit PlacementModel(const Dataset& dataset, const PlacementOptions& options = {}, int threads = 0);

  const PlacementOptions& options() const { return options_; }

 private:
  friend class Augmenter;

  PlacementOptions options_;
  std::shared_ptr<const Habits> habits_;
};

/// Loads those of a cascade's stages, from open_models(), that people of these heights call for.
std::vector<LoadedModel> load_stages(Device& device, std::span<const Model> models, Range<int> heights,
                                     const PainterOptions& options = {});

/// A context for adding people to frames in memory. One thread uses it at a time.
class Augmenter {
 public:
  /// `stages` are in rising order of size. The device is as for a Painter.
  Augmenter(Device& device, std::span<const LoadedModel> stages, PlacementModel placement, std::uint64_t seed = 0);
  Augmenter(Augmenter&&) noexcept;
  Augmenter& operator=(Augmenter&&) noexcept;
  ~Augmenter();

  /// Paints people into the frame's image, enters them in its maps and regions, and returns them: none if there is no
  /// room. No other pixel changes. The result is a pure function of the frame, the seed and `index`.
  ///
  /// The maps are in Cityscapes' numbering, or both empty. Where they show no scenery, ground is told by its looks.
  /// A frame that breaks these rules throws Error, and stays as it was.
  ///
  /// Memory of a frame's size is kept from call to call, but for the maps that a frame without any is given. What is
  /// still allocated goes by the frame's objects and by the people's crops and masks.
  std::vector<NewPerson> augment(Frame& frame, std::uint64_t index);

 private:
  PlacementModel placement_;
  std::unique_ptr<Placer> placer_;
  std::unique_ptr<Composer> composer_;
};

}  // namespace pmc
