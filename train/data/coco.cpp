#include "pmc/train/data/coco.hpp"

#include <cmath>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/coco_mask.hpp"
#include "pmc/train/data/listing.hpp"
#include "pmc/train/data/maps.hpp"
#include "pmc/train/image/read.hpp"

namespace pmc {
namespace {

using nlohmann::json;

/// Empty if it is not stated. Label Studio writes null, and some converters write text.
Box stated_size(const FrameSource& source, const json& image) {
  const json width = image.value("width", json()), height = image.value("height", json());
  if (width.is_null() || height.is_null()) return {};
  const auto side = [&](const json& stated) {
    const json number = stated.is_string() ? json::parse(stated.get<std::string>(), nullptr, false) : stated;
    if (!number.is_number() || number < 1) {
      throw Error(formatted("{} gives {} a size of {} by {}; write its width and height in pixels there",
                            source.coco_file.string(), source.name, width.dump(), height.dump()));
    }
    return static_cast<std::int64_t>(std::min(number.get<double>(), 1e12));
  };
  check_image_size(formatted("{}, image {}", source.coco_file.string(), source.name), side(width), side(height));
  return {0, 0, static_cast<int>(side(width)), static_cast<int>(side(height))};
}

/// YOLO's coordinates are shares of the image's size, which is not known until it is decoded.
void scale_to_pixels(json& content, const Box& size) {
  if (!coco_flag(content["image"], "yolo_shares")) return;
  const auto scale = [&](json& numbers) {
    for (std::size_t at = 0; at < numbers.size(); ++at)
      numbers[at] = std::round(numbers[at].get<double>() * (at % 2 == 0 ? size.width : size.height) * 1e3) / 1e3;
  };
  for (json& row : content["annotations"]) {
    scale(row["bbox"]);
    if (row.contains("segmentation")) scale(row["segmentation"][0]);
  }
}

}  // namespace

std::string coco_id(const json& id) {
  if (id.is_string()) return id;
  const bool whole = id.is_number_float() && std::trunc(id.get<double>()) == id.get<double>();
  return whole ? formatted("{:.0f}", id.get<double>()) : id.dump();
}

bool coco_flag(const json& row, const char* key) {
  const auto flag = row.find(key);
  return flag != row.end() && !flag->is_null() && *flag != false && coco_id(*flag) != "0";
}

bool names_people(const std::string& category) {
  constexpr std::array kNames{"person", "persons", "people", "pedestrian", "pedestrians", "human"};
  return std::ranges::find(kNames, lower_case(category)) != kNames.end();
}

json coco_content(const FrameSource& source, const Box& size) {
  json content = json::parse(source.coco);
  scale_to_pixels(content, size);
  return content;
}

void read_coco_instances(const FrameSource& source, Box size, Frame& frame) {
  json content = json::parse(source.coco);
  const Box stated = stated_size(source, content["image"]);
  if (size.empty()) size = stated;
  if (size.empty() && source.image.empty()) {
    throw Error(formatted(R"({}: {} has no "width" and "height", and its image is missing; add either)",
                          source.coco_file.string(), source.name));
  }
  if (size.empty()) size = read_image(source.image).bounds();
  if (!stated.empty() && stated != size) {
    throw Error(formatted(
        "{} is {}x{} (after any EXIF turn), but {} says {}x{}; annotations must have their image's size",
        source.image.string(), size.width, size.height, source.coco_file.string(), stated.width, stated.height));
  }
  scale_to_pixels(content, size);

  struct Layer {
    std::uint16_t id;
    Patch patch;
    int area;
  };
  std::vector<Layer> layers;
  InstanceIds ids;
  for (std::size_t index = 0; index < content["annotations"].size(); ++index) {
    const json& row = content["annotations"][index];
    Patch patch;
    try {
      patch = mask_of(row, size);
    } catch (const Error& cause) {
      throw Error(formatted("{}: cannot use annotation {} of {}: {}; export it again", source.coco_file.string(),
                            row.value("id", json(index)).dump(), source.name, cause.what()));
    }
    const std::uint8_t of = content["labels"][index];
    if (of == label::kUnlabeled) patch = {};
    const std::uint16_t id = patch.box.empty() ? 0 : coco_flag(row, "iscrowd") ? of : ids.take(of, 0, source.coco_file);
    frame.annotation_ids.push_back(id);
    const int area = patch.area();
    layers.push_back({id, std::move(patch), area});
  }
  // Masks overlap, and a map has one id a pixel: people keep what they wear and hold, and small masks lie on large
  // ones.
  std::ranges::stable_sort(layers, {},
                           [](const Layer& at) { return std::tuple(is_instance(at.id), is_person(at.id), -at.area); });
  frame.instances = {size.width, size.height};
  frame.labels = {size.width, size.height};
  for (const Layer& layer : layers) {
    const Box& box = layer.patch.box;
    for_each_run(layer.patch.mask, [&](const Box& run, std::uint8_t inside) {
      if (inside == 0) return;
      fill(frame.instances, run.moved(box.x, box.y), layer.id);
      fill(frame.labels, run.moved(box.x, box.y), label_of(layer.id));
    });
  }
}

}  // namespace pmc
