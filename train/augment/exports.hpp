#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "pmc/engine/file.hpp"
#include "pmc/train/augment/annotations.hpp"
#include "pmc/train/data/ledger.hpp"

// The files that detectors read.
namespace pmc {

/// The parts of a detector's data. Each has a COCO file and a YOLO folder of its name.
namespace part {
inline constexpr std::string_view kNew = "new", kOriginal = "original", kVal = "val";
}

struct YoloFiles {
  YoloFiles(const std::filesystem::path& out, std::string_view part, const std::string& name,
            const std::filesystem::path& image);

  std::filesystem::path labels, link;
};

/// Writes one frame's YOLO labels and a link to its image. Returns its entry for a CocoWriter.
nlohmann::json export_frame(Ledger& out, std::string_view part, const std::string& name,
                            const std::filesystem::path& image, const Scene& scene, const Annotator& annotator);

void write_yolo_index(Ledger& out, const Annotator& annotator, bool has_val);

/// Streams frames into OUT/annotations/NAME.json, which appears when it is finished. All ids count from 1.
class CocoWriter {
 public:
  /// For scoring, each row also says whether to "ignore" it. Trainers would drop such rows, and learn them as
  /// background.
  enum class Use { training, scoring };

  CocoWriter(Ledger& out, std::string_view name, const Annotator& annotator, Use use = Use::training);

  void add(const nlohmann::json& entry);
  void finish();

 private:
  Ledger& out_;
  std::filesystem::path path_;
  AtomicFile file_;
  Use use_;
  /// They are short, so they wait here while the annotations go out.
  std::string images_;
  std::size_t image_count_ = 0, row_count_ = 0;
};

}  // namespace pmc
