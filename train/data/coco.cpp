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

Box stated_size(const FrameSource& source, const json& image) {
  if (!image.contains("width") || !image.contains("height")) return {};
  const auto side = [&](const char* key) {
    return image[key].is_number() ? static_cast<std::int64_t>(std::clamp<double>(image[key], 0, 1e12)) : 0;
  };
  check_image_size(formatted("{}, image {}", source.coco_file.string(), image["id"].dump()), side("width"),
                   side("height"));
  return {0, 0, static_cast<int>(side("width")), static_cast<int>(side("height"))};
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

void read_coco_instances(const FrameSource& source, Box size, Frame& frame) {
  const json content = json::parse(source.coco);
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
