#pragma once

#include <nlohmann/json.hpp>

#include "pmc/train/data/frame.hpp"

namespace pmc {

/// A COCO segmentation: polygons, which cover the pixels that pycocotools gives them, or run lengths as numbers or
/// text. Throws Error, saying what is wrong but not where.
Patch decode_segmentation(const nlohmann::json& segmentation, const Box& frame);

/// The same, of an annotation's "segmentation". Empty if it has none.
Patch mask_of(const nlohmann::json& annotation, const Box& frame);

/// Run lengths as text, the form that pycocotools writes.
nlohmann::json encode_segmentation(const Patch& patch, const Box& frame);

}  // namespace pmc
