#include "pmc/train/sample/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/ledger.hpp"
#include "pmc/train/image/png.hpp"
#include "pmc/train/image/sheet.hpp"
#include "pmc/train/json.hpp"
#include "pmc/train/parallel.hpp"
#include "pmc/train/sample/sheets.hpp"

namespace pmc {
namespace {

constexpr std::size_t kPeoplePerSheet = 16;
/// Less prints as 0.000, and is a sixteenth of a grey level.
constexpr double kLeastSpread = 0.0005;

CropSet crops_for(const Model& model, const Dataset& dataset, Split split, const CropOptions& options) {
  if (!dataset.has(split)) {
    throw Error(formatted("{} has no {} frames; leave out --split", dataset.root().string(), split_name(split)));
  }
  CropRule rule = crop_rule(model.size());
  rule.zoomed_copy = false;
  CropSet crops = load_crops(dataset, split, std::span(&rule, 1), options).front();
  if (crops.count() == 0) {
    rule = rule.with_tall_people();
    crops = load_crops(dataset, split, std::span(&rule, 1), options).front();
  }
  if (crops.count() == 0) {
    throw Error(formatted("{}: nobody in the {} split is {}, as stage {} needs; try another --stage",
                          dataset.root().string(), split_name(split), rule.heights(), model.stage()));
  }
  return crops;
}

/// Writes a sheet's worth of people at a time.
class Sampler {
 public:
  Sampler(Device& device, const Model& model, CropSet crops, const SampleOptions& options, SampleReport& report)
      : crops_(std::move(crops)),
        options_(options),
        report_(report),
        painter_(device, model, {.compute = options.compute, .weights = options.weights}) {
    if (options.rebuild)
      rebuilder_.emplace(device, model,
                         PainterOptions{.compute = options.compute, .rebuild = true, .weights = options.weights});
  }

  void write_page(std::size_t page) {
    first_ = page * kPeoplePerSheet;
    people_ = std::min(kPeoplePerSheet, crops_.count() - first_);
    const auto sheet_path = [&](std::string_view kind) {
      return report_.sheets.emplace_back(options_.out / formatted("{}-{}-{:03}.png", kind, crops_.size(), page + 1));
    };
    std::vector<std::vector<Image>> rows = sampled_rows();
    if (rebuilder_) insert_rebuilt(*rebuilder_, rows);
    save(sheet_path("sheet"), contact_sheet(rows));
    if (options_.interpolation > 0) save(sheet_path("interpolation"), contact_sheet(interpolated_rows()));
    if (first_ + people_ == crops_.count()) ledger_.compact();
  }

 private:
  void save(const std::filesystem::path& file, const Image& image) {
    ledger_.write({file}, [&] { write_png(file, image); });
  }

  Code code(std::size_t person, int index) const {
    return random_code(painter_.latent_dim(), options_.seed, person, index);
  }

  /// `count` images for each person of the page, person by person.
  std::vector<Image> paint_each(Painter& painter, int count,
                                const std::function<Code(std::size_t, int)>& code_of) const {
    std::vector<PaintJob> jobs;
    for (std::size_t person = first_; person < first_ + people_; ++person) {
      for (int index = 0; index < count; ++index) jobs.push_back({crops_[person], code_of(person, index)});
    }
    return painter.paint(jobs);
  }

  std::vector<std::vector<Image>> rows_of(std::span<const Image> images) const {
    const std::size_t count = images.size() / people_;
    std::vector<std::vector<Image>> rows(people_);
    for (std::size_t i = 0; i < people_; ++i) {
      rows[i] = sheet_row(crops_[first_ + i], crops_.size(), images.subspan(i * count, count));
    }
    return rows;
  }

  std::vector<std::vector<Image>> sampled_rows() {
    const std::size_t codes = options_.codes;
    const std::vector<Image> images = paint_each(painter_, options_.codes, std::bind_front(&Sampler::code, this));
    const std::filesystem::path folder = options_.out / std::to_string(crops_.size());
    std::filesystem::create_directories(folder);
    parallel_for(images.size(), options_.crops.threads, [&](std::size_t i) {
      save(folder / formatted("{}_{}.png", crops_.name(first_ + i / codes), i % codes), images[i]);
    });
    std::vector<std::vector<Image>> rows = rows_of(images);
    for (std::size_t i = 0; i < images.size(); ++i) {
      const std::span<const CropPixel> crop = crops_[first_ + i / codes];
      report_.differences["sampled"].add(crop, images[i], rows[i / codes].front());
      if (i % codes > 0) report_.differences["spread"].add(crop, images[i], images[i - 1]);
    }
    return rows;
  }

  void insert_rebuilt(Painter& rebuilder, std::vector<std::vector<Image>>& rows) {
    const std::vector<Image> images = paint_each(rebuilder, 1, [](std::size_t, int) { return Code(); });
    for (std::size_t i = 0; i < people_; ++i) {
      report_.differences["rebuilt"].add(crops_[first_ + i], images[i], rows[i].front());
      rows[i].insert(rows[i].begin() + 2, images[i]);
    }
  }

  std::vector<std::vector<Image>> interpolated_rows() {
    const int count = options_.interpolation;
    return rows_of(paint_each(painter_, count, [&](std::size_t person, int index) {
      return interpolate(code(person, 0), code(person, 1), index / std::max(count - 1.0, 1.0));
    }));
  }

  CropSet crops_;
  const SampleOptions& options_;
  SampleReport& report_;
  Ledger ledger_{options_.out};
  Painter painter_;
  std::optional<Painter> rebuilder_;
  std::size_t first_ = 0, people_ = 0;
};

}  // namespace

SampleReport write_samples(Device& device, const Model& model, const Dataset& dataset, const SampleOptions& options) {
  const Split split = options.split.value_or(dataset.has_images(Split::val) ? Split::val : Split::train);
  const CropSet crops = crops_for(model, dataset, split, options.crops);
  SampleReport report{.split = split, .size = model.size(), .people = crops.count()};
  Sampler sampler(device, model, crops, options, report);
  for (std::size_t page = 0; page * kPeoplePerSheet < crops.count(); ++page) {
    if (options.progress) options.progress(page * kPeoplePerSheet, crops.count());
    sampler.write_page(page);
  }
  return report;
}

Code interpolate(const Code& from, const Code& to, double fraction) {
  // For independent standard normal ends, every point of this arc is standard normal too.
  const double angle = fraction * std::numbers::pi / 2;
  Code code(from.size());
  for (std::size_t i = 0; i < code.size(); ++i)
    code[i] = static_cast<float>(std::cos(angle) * from[i] + std::sin(angle) * to[i]);
  return code;
}

std::string SampleReport::text() const {
  std::string lines = formatted("{} people of the {} split, at {} pixels\n\n{:32} inside  outside the mask\n", people,
                                split_name(split), size, "Mean absolute difference");
  for (const auto& [name, difference] : differences) {
    lines += formatted("{:32} {:6.3f}  {:7.3f}\n", name + (name == "spread" ? " between two codes" : " against real"),
                       difference.inside(), difference.outside());
  }
  if (const auto spread = differences.find("spread");
      spread != differences.end() && spread->second.inside() < kLeastSpread)
    lines += "\nWarning: every code paints the same person, so the model ignores its code.\n";
  return lines + formatted("\nContact sheet: {}\n", sheets.front().string());
}

std::string SampleReport::json() const {
  nlohmann::ordered_json fields{{"split", split_name(split)}, {"size", size}, {"people", people}};
  for (const auto& [name, difference] : differences) {
    fields[name] = {{"inside", difference.inside()}, {"outside", difference.outside()}};
  }
  for (const std::filesystem::path& sheet : sheets) fields["sheets"].push_back(sheet.string());
  return json_text(fields) + "\n";
}

}  // namespace pmc
