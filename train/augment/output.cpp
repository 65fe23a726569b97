#include "pmc/train/augment/output.hpp"

#include <regex>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/augment/preview.hpp"
#include "pmc/train/data/augmented.hpp"
#include "pmc/train/data/cityscapes_files.hpp"
#include "pmc/train/data/listing.hpp"
#include "pmc/train/image/png.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kCity = "augmented";

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = fs::weakly_canonical(fs::absolute(path)).lexically_relative(fs::canonical(folder));
  return !relative.empty() && *relative.begin() != "..";
}

fs::path outside(const fs::path& folder, std::span<const fs::path> inputs) {
  for (const fs::path& input : inputs) {
    std::vector<fs::path> places = list_folders(input);  // They may be links to elsewhere.
    places.push_back(input);
    if (std::ranges::any_of(places, [&](const fs::path& place) { return is_within(folder, place); })) {
      throw Error(formatted("{} is inside the data set {}, which is never written to; give --out a folder outside it",
                            folder.string(), input.string()));
    }
  }
  return folder;
}

/// Whether every run writes the file anew. An earlier try may have had other frames.
bool is_export(const fs::path& file) {
  const fs::path folder = file.parent_path();
  return *file.begin() == "yolo" && (folder.filename() == part::kOriginal || folder.filename() == part::kVal);
}

/// Releases before 0.3.0 kept no ledger. Their files are known by their names and, where those are common, by how they
/// begin.
bool is_from_early_release(const fs::path& out, const fs::path& file) {
  const auto begins = [&](std::string_view start) { return MappedFile(out / file).text().starts_with(start); };
  if (file == "yolo/data.yaml") return begins("train: [images/original, images/new]\n");
  if (file == "manifest.jsonl") return begins(R"({"boxes":"gtBboxCityPersons/)");
  if (file.parent_path() == "annotations")
    return begins(formatted(R"({{"info":{{"description":"{} frames, from pmc_augment")", file.stem().string()));
  if (!is_export(file)) {
    static const std::regex frame(R"(augmented_\d{6,}_.*\.(png|json|txt))");
    return file == kRecipeFile || file.parent_path() == ".records" || std::regex_match(file.filename().string(), frame);
  }
  const fs::path links = out / "yolo/images" / file.parent_path().filename();
  return std::ranges::any_of(std::array{".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".JPEG"}, [&](const char* extension) {
    return fs::is_symlink(links / (file.stem().string() + extension));
  });
}

/// Cityscapes' tools need exactly CITY_SEQUENCE_FRAME.
std::string name_of(std::size_t attempt, std::string source) {
  std::ranges::replace(source, '_', '-');
  return formatted("{}_{:06}_{}", kCity, attempt, source);
}

/// Of the content and not the times, so that a run can go on from a copy of the data.
std::string stamp_of(const FrameSource& source) {
  std::uint64_t hash = stable_hash(source.coco);
  for (const fs::path& file : {source.image, source.labels, source.instances}) {
    if (!file.empty()) hash = stable_hash(MappedFile(file).text(), hash);
  }
  return formatted("{:016x}", hash);
}

json describe_people(const Draft& draft) {
  json people = json::array();
  for (std::size_t index = 0; index < draft.people.size(); ++index) {
    const NewPerson& person = draft.people[index];
    people.push_back({{"instance_id", person.box.instance},
                      {"full_box", box_json(person.box.full)},
                      {"visible_box", box_json(person.box.visible)},
                      {"mask_box", box_json(person.visible.box)},
                      {"visibility", person.box.visibility()},
                      {"visible_share", person.visible_share},
                      {"stage", draft.paints[index].stage},
                      {"code", draft.paints[index].code}});
  }
  return people;
}

}  // namespace

Output::Output(fs::path folder, std::span<const fs::path> inputs, json recipe, std::size_t frames, const Scenes& scenes,
               const Annotator& annotator)
    : folder_(std::move(folder)),
      lock_(outside(folder_, inputs), "pmc_augment"),
      ledger_(folder_),
      recipe_(std::move(recipe)),
      frames_(frames),
      scenes_(scenes),
      annotator_(annotator) {
  check_is_ours();
}

void Output::check_is_ours() const {
  const std::optional<json> found = read_recipe(folder_);
  if (!found) {
    // A run that was killed as it wrote its first file leaves that file's half, and the ledger.
    const auto is_trace = [](const fs::path& file) {
      return file.filename() == Ledger::kFile || (AtomicFile::is_leftover(file) && file.stem().stem() == kRecipeFile);
    };
    if (std::ranges::all_of(fs::directory_iterator(folder_), is_trace)) return;
    throw Error(formatted("{} already holds other data; give --out a new or empty folder", folder_.string()));
  }
  // A run that failed before its first frame binds the folder to nothing, so that it can be tried with other options.
  if (!fs::exists(folder_ / "leftImg8bit")) return;
  json earlier = *found;
  const bool is_early = !earlier.contains("categories");
  for (const auto& [key, value] : recipe_.items()) {
    if (earlier[key] == value || (is_early && earlier[key].is_null())) continue;
    throw Error(formatted("{} holds a different run: its {} is {} there and {} here; give --out another folder",
                          folder_.string(), key, earlier[key].dump(), value.dump()));
  }
  if (const std::size_t written = records().size(); written > frames_) {
    throw Error(formatted("{} holds a run of {} frames; ask for as many or more, or give --out another folder",
                          folder_.string(), written));
  }
}

std::set<fs::path> Output::records() const {
  std::error_code none_yet;
  std::set<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(record_file(0).parent_path(), none_yet)) {
    if (file.extension() == ".json") files.insert(file);
  }
  return files;
}

void Output::claim() const {
  if (ledger_.empty() && read_recipe(folder_))
    ledger_.adopt([&](const fs::path& file) { return is_from_early_release(folder_, file); });
  for (const char* file : {kRecipeFile, "manifest.jsonl", "yolo/data.yaml", "annotations/new.json",
                           "annotations/original.json", "annotations/merged.json"}) {
    ledger_.require_replaceable(folder_ / file);
  }
  ledger_.remove_leftovers();
  ledger_.remove([](const fs::path& file) { return is_export(file) || file == "annotations/val.json"; });
  json recipe = recipe_;
  recipe["frames"] = frames_;
  ledger_.write({folder_ / kRecipeFile}, [&] { write_file(folder_ / kRecipeFile, recipe.dump(2) + "\n"); });
}

fs::path Output::record_file(std::size_t attempt) const {
  return folder_ / ".records" / formatted("{:06}.json", attempt);
}

bool Output::has(std::size_t attempt, const FrameSource& source) const {
  const std::string name = name_of(attempt, source.name);
  const CityscapesFiles files(scenes_.split(), kCity, name);
  const YoloFiles yolo(folder_, part::kNew, name, files.image);
  // A power cut can leave a file that was just written empty.
  const auto is_there = [](const fs::path& file) { return fs::exists(file) && !fs::is_empty(file); };
  if (!std::ranges::all_of(std::array{record_file(attempt), folder_ / files.image, folder_ / files.labels,
                                      folder_ / files.instances, folder_ / files.boxes, yolo.labels, yolo.link},
                           is_there)) {
    return false;
  }
  const json stamp = read_json(record_file(attempt))["source_stamp"];
  // Releases before 0.3.0 stamped a frame by its files' sizes, and wrote other rows, so it is made again.
  if (stamp.is_array()) return false;
  if (stamp == stamp_of(source)) return true;
  throw Error(formatted("{} holds a frame that was made from another version of {}; give --out another folder",
                        folder_.string(), source.image.string()));
}

void Output::write(Draft& draft, bool with_preview) const {
  const Scene& scene = draft.scene;
  const std::vector<std::uint16_t> painted_before = scene.synthetic;
  annotator_.update(draft.scene, draft.people);
  const std::string name = name_of(draft.attempt, draft.source->name);
  const CityscapesFiles files(scenes_.split(), kCity, name);
  ledger_.write({folder_ / files.image, folder_ / files.labels, folder_ / files.instances, folder_ / files.boxes}, [&] {
    files.write(folder_, scene.frame);
    write_citypersons_json(folder_ / files.boxes, scene.frame.bounds(), scene.people);
  });
  if (with_preview) {
    const fs::path preview = folder_ / "preview" / (name + ".png");
    ledger_.write({preview}, [&] { write_png(preview, draw_preview(draft)); });
  }
  const fs::path source = fs::absolute(draft.source->image).lexically_relative(fs::absolute(scenes_.dataset().root()));
  json manifest{{"source", source.string()},       {"image", files.image.string()},
                {"labels", files.labels.string()}, {"instances", files.instances.string()},
                {"boxes", files.boxes.string()},   {"people", describe_people(draft)}};
  if (!painted_before.empty()) manifest["synthetic"] = painted_before;
  const json record{{"manifest", manifest},
                    {"coco", export_frame(ledger_, part::kNew, name, folder_ / files.image, scene, annotator_)},
                    {"source_stamp", stamp_of(*draft.source)}};
  const fs::path file = record_file(draft.attempt);
  ledger_.write({file}, [&] { write_file(file, json_text(record)); });
}

std::size_t Output::finish(std::span<const std::size_t> attempts, CocoWriter& merged) const {
  const fs::path manifest_file = folder_ / "manifest.jsonl";
  AtomicFile manifest(ledger_.announce(manifest_file));
  CocoWriter only_new(ledger_, part::kNew, annotator_);
  std::size_t people = 0;
  std::set<fs::path> surplus = records();
  for (const std::size_t attempt : attempts) {
    surplus.erase(record_file(attempt));
    const json record = read_json(record_file(attempt));
    manifest.write(json_text(record.at("manifest")) + "\n");
    only_new.add(record.at("coco"));
    merged.add(record["coco"]);
    people += record["manifest"].at("people").size();
  }
  // A longer run that was stopped may have left a few frames beyond a gap, which no annotation file would list.
  for (const fs::path& record : surplus) {
    const std::string prefix = formatted("{}_{}_", kCity, record.stem().string());
    ledger_.remove([&](const fs::path& file) {
      return folder_ / file == record || (!is_export(file) && file.filename().string().starts_with(prefix));
    });
  }
  only_new.finish();
  merged.finish();
  ledger_.write({manifest_file}, [&] { manifest.commit(); });
  ledger_.compact();
  return people;
}

}  // namespace pmc
