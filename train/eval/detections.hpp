#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace pmc {

struct Rectangle {
  double x, y, width, height;

  double area() const { return width * height; }
};

struct TrueBox {
  Rectangle box;
  double height, visibility;
  /// Not a pedestrian: a detection on it is neither right nor wrong.
  bool ignored;
};

struct TrueFrame {
  /// Detections may refer to either.
  std::string id, name;
  std::vector<TrueBox> boxes;
  /// In pmc_augment's val.json: the name of its image in the YOLO folder.
  std::string yolo_name;
};

struct Truth {
  std::filesystem::path file;
  std::vector<TrueFrame> frames;
  /// The pedestrians' category.
  std::string category = "1";
  /// In pmc_augment's val.json: the id that Ultralytics gives that category, which is its class + 1.
  std::string yolo_category;
  /// What the file says about its people that the score does not use.
  std::vector<std::string> notes;
};

/// CityPersons' val_gt.json or .mat, whose frames count from 1, or a COCO file. Without `category`, the file must
/// leave no doubt about which is the pedestrians'.
Truth read_truth(const std::filesystem::path& file, const std::optional<std::string>& category = {});

struct Detection {
  Rectangle box;
  double score;
};
/// For each of the truth's frames, by falling score.
using Detections = std::vector<std::vector<Detection>>;

/// What settles a file of detections that can be read in two ways.
struct DetectionOptions {
  enum class Key { id, name };

  /// The pedestrians' category_id.
  std::optional<std::string> category;
  /// What an image_id is to its frame.
  std::optional<Key> frames_by;
};

/// COCO's results. Throws Error if one is for a frame that the truth lacks, or if its frames or category are in doubt.
Detections read_detections(const std::filesystem::path& file, const Truth& truth, const DetectionOptions& options = {});

/// The area that two boxes share.
double shared_area(const Rectangle& a, const Rectangle& b);

}  // namespace pmc
