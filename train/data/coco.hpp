#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "pmc/train/data/dataset.hpp"

namespace pmc {

/// Reads the frame's annotations into both its maps. `size` is the decoded image's, or empty if that was not read.
/// Throws Error, naming the annotation file.
void read_coco_instances(const FrameSource& source, Box size, Frame& frame);

/// FrameSource::coco, with the coordinates in pixels of a frame of this size.
nlohmann::json coco_content(const FrameSource& source, const Box& size);

/// An id as text, the same whether a tool wrote 7, 7.0 or "7".
std::string coco_id(const nlohmann::json& id);

/// A flag such as "iscrowd", written as a number or as true or false. A missing one is false.
bool coco_flag(const nlohmann::json& row, const char* key);

/// Whether a category of this name holds pedestrians.
bool names_people(const std::string& category);

}  // namespace pmc
