#include "pmc/train/data/citypersons.hpp"

#include <cmath>
#include <set>

#include "pmc/engine/file.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/catalog.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr std::string_view kJsonEnding = "_gtbboxcitypersons.json";

bool is_json(const fs::path& file) { return lower_case(file.filename().string()).ends_with(kJsonEnding); }

Box box_from(const json& numbers) {
  const auto whole = [&](int at) {
    return static_cast<int>(std::lround(std::clamp<double>(numbers.at(at), -1e6, 1e6)));
  };
  return Box{whole(0), whole(1), whole(2), whole(3)}.moved(-kCityPersonsOrigin, -kCityPersonsOrigin);
}

json json_from(const Box& box) {
  return {box.x + kCityPersonsOrigin, box.y + kCityPersonsOrigin, box.width, box.height};
}

std::vector<PersonBox> read_frame_file(const fs::path& file, const Box& frame) {
  const json content = read_json(file);
  std::vector<PersonBox> boxes;
  try {
    if (!frame.empty() && (content.at("imgWidth") != frame.width || content.at("imgHeight") != frame.height)) {
      throw Error(formatted("{} is for a frame of {}x{}, and its frame is {}x{}; boxes need frames of their own size",
                            file.string(), content["imgWidth"].dump(), content.at("imgHeight").dump(), frame.width,
                            frame.height));
    }
    for (const json& object : content.at("objects")) {
      const auto* const kind = std::ranges::find(kPersonKindNames, object.at("label").get<std::string>());
      if (kind == kPersonKindNames.end()) {
        throw Error(formatted("{}: {} is not a CityPersons label, such as \"pedestrian\" or \"ignore\"; mend it there",
                              file.string(), object["label"].dump()));
      }
      boxes.push_back({static_cast<PersonKind>(kind - kPersonKindNames.begin()),
                       static_cast<std::uint16_t>(std::clamp(object.value("instanceId", 0.0), 0.0, 65535.0)),
                       box_from(object.at("bbox")), box_from(object.at("bboxVis"))});
    }
  } catch (const json::exception& fault) {
    throw Error(formatted("{} is not a CityPersons file ({}); download it again", file.string(), json_cause(fault)));
  }
  return boxes;
}

/// Boxes of the full-sized frames, with frames that were scaled down, are the usual cause.
void check_fit(const std::vector<PersonBox>& boxes, const Frame& frame, const std::string& name, const fs::path& file) {
  int people = 0, astray = 0;
  for (const PersonBox& box : boxes) {
    if (!is_instance(box.instance) || box.full.empty()) continue;
    const Region* const region = frame.region(box.instance);
    ++people;
    astray += intersection(box.full, region != nullptr ? region->box : frame.bounds()).empty();
  }
  if (2 * astray <= people) return;
  throw Error(formatted("{}: the boxes of {} do not lie on its people; they need the frames at their original size",
                        file.string(), name));
}

}  // namespace

Box full_box(const Box& body) {
  const int width = std::max(static_cast<int>(std::lround(0.41 * body.height)), 1);
  return {body.x + ((body.width - width) >> 1), body.y, width, body.height};
}

std::string frame_name(const std::string& image_file) {
  constexpr std::string_view kSuffix = "_leftimg8bit";
  const fs::path file = fs::path(image_file).filename();
  std::string name = is_picture(file) ? file.stem() : file;
  if (lower_case(name).ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
  return name;
}

void write_citypersons_json(const fs::path& file, const Box& frame, const std::vector<PersonBox>& boxes) {
  json objects = json::array();
  for (const PersonBox& box : boxes) {
    objects.push_back({{"label", kPersonKindNames[static_cast<int>(box.kind)]},
                       {"instanceId", box.instance},
                       {"bbox", json_from(box.full)},
                       {"bboxVis", json_from(box.visible)}});
  }
  write_file(file, json{{"imgWidth", frame.width}, {"imgHeight", frame.height}, {"objects", objects}}.dump() + "\n");
}

std::optional<CityPersons> CityPersons::find(const Dataset& dataset, const fs::path& path) {
  // A COCO file has boxes of its own, and numbers its instances differently.
  if (dataset.is_coco()) {
    if (path.empty()) return std::nullopt;
    throw Error(
        formatted("{} lists its own boxes, and CityPersons' boxes belong to Cityscapes; leave out --citypersons",
                  dataset.root().string()));
  }
  if (path.empty() && dataset.catalog().drawn_boxes) return std::nullopt;
  CityPersons found;
  found.path_ = path.empty() ? dataset.root() : path;
  std::vector<fs::path> files{path};
  if (path.empty()) {
    files = list_files(dataset.root());
    for (const fs::path& folder : list_folders(dataset.root())) {
      const std::string name = lower_case(folder.filename().string());
      if (!name.contains("citypersons") && name != "annotations") continue;
      std::ranges::copy(list_files_below(folder), std::back_inserter(files));
    }
  } else if (fs::is_directory(path)) {
    files = list_files_below(path);
  }
  for (const fs::path& file : files) {
    const bool is_mat = extension_of(file) == ".mat" && (!path.empty() || file.stem().string().starts_with("anno_"));
    if (is_mat || is_json(file)) found.add(file);
  }
  if (!found.entries_.empty()) return found;
  if (path.empty()) return std::nullopt;
  throw Error(formatted("{} {}; give anno_train.mat, its folder, or the folder gtBboxCityPersons", path.string(),
                        fs::exists(path) ? "holds no CityPersons boxes" : "does not exist"));
}

void CityPersons::add(const fs::path& file) {
  if (is_json(file)) {
    const std::string name = file.filename();
    entries_.try_emplace(name.substr(0, name.size() - kJsonEnding.size()), Entry{file});
    return;
  }
  for (FrameBoxes& frame : read_citypersons_mat(file)) {
    entries_.try_emplace(frame.name, Entry{file, std::move(frame.boxes)});
  }
}

bool CityPersons::covers(std::span<const FrameSource> sources) const {
  return std::ranges::any_of(sources, [&](const FrameSource& source) { return entries_.contains(source.name); });
}

std::vector<PersonBox> CityPersons::boxes(const FrameSource& source, const Frame& frame) const {
  const auto found = entries_.find(source.name);
  if (found == entries_.end()) {
    throw Error(formatted("{} has no CityPersons boxes for the frame {}; give the files of its split too",
                          path_.string(), source.name));
  }
  const Entry& entry = found->second;
  std::vector<PersonBox> boxes = entry.boxes ? *entry.boxes : read_frame_file(entry.file, frame.bounds());
  if (!frame.bounds().empty()) check_fit(boxes, frame, source.name, entry.file);
  return boxes;
}

std::uint64_t CityPersons::fingerprint() const {
  std::uint64_t hash = 0;
  std::set<fs::path> seen;
  for (const auto& [name, entry] : entries_) {
    if (seen.insert(entry.file).second) hash = stable_hash(MappedFile(entry.file).text(), hash);
  }
  return hash;
}

}  // namespace pmc
