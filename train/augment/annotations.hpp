#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <span>
#include <string>

#include "pmc/train/augment/placement.hpp"

namespace pmc {

/// How a data set's annotations are put to a detector, the same for its own frames and for new ones.
class Annotator {
 public:
  /// The categories are those of `scenes`, and after them any that only the other split has.
  explicit Annotator(const Scenes& scenes);

  /// COCO's list.
  const nlohmann::json& categories() const { return categories_; }

  /// Brings the scene's annotations up to date with its maps, in which `added` have been entered.
  void update(Scene& scene, std::span<const NewPerson> added) const;

  /// COCO annotations, without "id" and "image_id". What a detector must neither learn nor be blamed for is "iscrowd".
  nlohmann::json rows(const Scene& scene) const;

  /// The rows as a YOLO label file, which has no way to hold crowds.
  std::string yolo_labels(const nlohmann::json& rows, const Box& frame) const;

 private:
  void add_other_split(const Catalog& catalog, Split other);
  /// Adds it under an id that is free, and returns its place.
  std::size_t add_category(nlohmann::json category);

  nlohmann::json categories_;
  nlohmann::json person_category_ = 1;
  /// In `categories_`, of each id there, as text.
  std::map<std::string, std::size_t> places_;
  /// The same for the other split's ids, which may number the same names differently.
  std::map<std::string, std::size_t> other_places_;
  Split split_;
};

}  // namespace pmc
