#include "pmc/train/augment/exports.hpp"

#include "pmc/kernels/format.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

fs::path in_new_folder(const fs::path& folder, const std::string& name) {
  fs::create_directories(folder);
  return folder / name;
}

}  // namespace

// YOLO's loaders find a label by putting "labels" for "images" in its image's path.
YoloFiles::YoloFiles(const fs::path& out, std::string_view part, const std::string& name, const fs::path& image)
    : labels(out / "yolo/labels" / part / (name + ".txt")),
      link(out / "yolo/images" / part / (name + image.extension().string())) {}

json export_frame(const fs::path& out, std::string_view part, const std::string& name, const fs::path& image,
                  const Scene& scene, const Annotator& annotator) {
  const Box frame = scene.frame.bounds();
  json rows = annotator.rows(scene);
  const auto [labels, link] = YoloFiles(out, part, name, image);
  for (const fs::path& file : {labels, link}) fs::create_directories(file.parent_path());
  write_file(labels, annotator.yolo_labels(rows, frame));
  const fs::path target = fs::canonical(fs::absolute(image).parent_path()) / image.filename();
  fs::remove(link);
  fs::create_symlink(target.lexically_relative(fs::canonical(link.parent_path())), link);
  const json described{{"file_name", target.lexically_relative(fs::canonical(out)).string()},
                       {"width", frame.width},
                       {"height", frame.height}};
  return {{"image", described}, {"annotations", std::move(rows)}};
}

void write_yolo_index(const fs::path& out, const Annotator& annotator, bool has_val) {
  std::string text = formatted("train: [images/{}, images/{}]\n", part::kOriginal, part::kNew);
  text += has_val ? formatted("val: images/{}\n", part::kVal)
                  : formatted("val: images/{}  # There are no validation frames: these are trained on too.\n",
                              part::kOriginal);
  text += "names:\n";
  for (std::size_t index = 0; index < annotator.categories().size(); ++index) {
    text += formatted("  {}: {}\n", index, json_text(annotator.categories()[index]["name"]));
  }
  write_file(in_new_folder(out / "yolo", "data.yaml"), text);
}

CocoWriter::CocoWriter(const fs::path& out, std::string_view name, const Annotator& annotator, Use use)
    : file_(in_new_folder(out / "annotations", formatted("{}.json", name))), use_(use) {
  // Some versions of pycocotools need "info" and "licenses".
  file_.write(formatted(
      R"({{"info":{{"description":"{} frames, from pmc_augment"}},"licenses":[],"categories":{},"annotations":[)", name,
      json_text(annotator.categories())));
}

void CocoWriter::add(const json& entry) {
  json image = entry.at("image");
  image["id"] = ++image_count_;
  if (use_ == Use::scoring) image["im_name"] = fs::path(image["file_name"].get<std::string>()).filename().string();
  images_ += (image_count_ > 1 ? ",\n" : "\n") + json_text(image);
  for (json row : entry.at("annotations")) {
    row.update({{"id", ++row_count_}, {"image_id", image_count_}});
    if (use_ == Use::scoring) row["ignore"] = row["iscrowd"];
    file_.write((row_count_ > 1 ? ",\n" : "\n") + json_text(row));
  }
}

void CocoWriter::finish() {
  file_.write("],\n\"images\":[" + images_ + "]}\n");
  file_.commit();
}

}  // namespace pmc
