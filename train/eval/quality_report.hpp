#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pmc/train/eval/quality.hpp"
#include "pmc/train/model_file.hpp"

namespace pmc {

/// Scores, with all that is needed to judge them.
struct QualityReport {
  struct ScoredModel {
    std::filesystem::path file;
    int stage = 0, size = 0;
    std::int64_t step = 0;
    Split split = Split::val;
    bool copied_background = false;  ///< Which flatters the scores of the whole image.
  };
  struct Row {
    std::optional<ScoredModel> model;  ///< None for two folders.
    Quality quality;
  };

  InceptionOrigin inception;
  std::vector<Row> rows;  ///< The smallest size first. Never empty.
  std::string warning;    ///< For two folders: how their images differ in size, if they do.

  std::string text() const;
  /// One object with the last row's fields and, for models, all the rows under "stages".
  std::string json() const;
};

struct ScoreOptions {
  Protocol protocol;
  PainterOptions painter;
  CropOptions crops;
  QualityProgress progress;  ///< Starts again for each model.
};

/// Each at its own size. Throws Error before any work if the data does not suit one of them.
QualityReport score_models(Device& device, Inception& inception, std::span<const Model> models, const Dataset& dataset,
                           const ScoreOptions& options);

/// `features_file`, unless empty, gets the features as the safetensors "real" and "generated".
QualityReport score_images(Inception& inception, const ImageSet& real, const ImageSet& generated,
                           const std::filesystem::path& features_file = {}, const QualityProgress& progress = {});

/// Two lines: the weights and the resizing, and whether scores from them are comparable with published ones.
std::string describe(const InceptionOrigin& origin);

}  // namespace pmc
