#include "pmc/train/augment/exports.hpp"

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// JSON has no way to write other bytes, and a detector would be sent to a file that is not there.
void require_utf8(const fs::path& name, const fs::path& image) try {
  std::ignore = json(name.string()).dump();
} catch (const json::type_error&) {
  throw Error(formatted("the path of {} is not in UTF-8, so a COCO file cannot name it; rename it, as convmv does",
                        image.string()));
}

}  // namespace

// YOLO's loaders find a label by putting "labels" for "images" in its image's path.
YoloFiles::YoloFiles(const fs::path& out, std::string_view part, const std::string& name, const fs::path& image)
    : labels(out / "yolo/labels" / part / (name + ".txt")),
      link(out / "yolo/images" / part / (name + image.extension().string())) {}

json export_frame(Ledger& out, std::string_view part, const std::string& name, const fs::path& image,
                  const Scene& scene, const Annotator& annotator) {
  const Box frame = scene.frame.bounds();
  json rows = annotator.rows(scene);
  const YoloFiles yolo(out.folder(), part, name, image);
  const fs::path target = fs::canonical(fs::absolute(image).parent_path()) / image.filename();
  const fs::path relative = target.lexically_relative(fs::canonical(out.folder()));
  require_utf8(relative, image);
  out.write({yolo.labels, yolo.link}, [&] {
    write_file(yolo.labels, annotator.yolo_labels(rows, frame));
    fs::remove(yolo.link);
    fs::create_symlink(target.lexically_relative(fs::canonical(yolo.link.parent_path())), yolo.link);
  });
  const json described{{"file_name", relative.string()},
                       {"width", frame.width},
                       {"height", frame.height},
                       {"yolo_name", yolo.link.filename().string()}};
  return {{"image", described}, {"annotations", std::move(rows)}};
}

void write_yolo_index(Ledger& out, const Annotator& annotator, bool has_val) {
  std::string text = formatted("train: [images/{}, images/{}]\n", part::kOriginal, part::kNew);
  text += has_val ? formatted("val: images/{}\n", part::kVal)
                  : formatted("val: images/{}  # There are no validation frames: these are trained on too.\n",
                              part::kOriginal);
  text += "names:\n";
  for (std::size_t index = 0; index < annotator.categories().size(); ++index) {
    text += formatted("  {}: {}\n", index, json_text(annotator.categories()[index]["name"]));
  }
  const fs::path file = out.folder() / "yolo/data.yaml";
  out.write({file}, [&] { write_file(file, text); });
}

CocoWriter::CocoWriter(Ledger& out, std::string_view name, const Annotator& annotator, Use use)
    : out_(out),
      path_(out.folder() / "annotations" / formatted("{}.json", name)),
      file_(out.announce(path_)),
      use_(use) {
  // Some versions of pycocotools need "info" and "licenses".
  file_.write(formatted(
      R"({{"info":{{"description":"{} frames, from pmc_augment"}},"licenses":[],"categories":{},"annotations":[)", name,
      json_text(annotator.categories())));
}

void CocoWriter::add(const json& entry) {
  json image = entry.at("image");
  image["id"] = ++image_count_;
  if (use_ == Use::scoring) {
    image["im_name"] = fs::path(image["file_name"].get<std::string>()).filename().string();
  } else {
    image.erase("yolo_name");
  }
  images_ += (image_count_ > 1 ? ",\n" : "\n") + json_text(image);
  for (json row : entry.at("annotations")) {
    row.update({{"id", ++row_count_}, {"image_id", image_count_}});
    if (use_ == Use::scoring) row["ignore"] = row["iscrowd"];
    file_.write((row_count_ > 1 ? ",\n" : "\n") + json_text(row));
  }
}

void CocoWriter::finish() {
  file_.write("],\n\"images\":[" + images_ + "]}\n");
  out_.write({path_}, [&] { file_.commit(); });
}

}  // namespace pmc
