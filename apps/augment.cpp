#include <print>

#include "pmc/train/augment/augment.hpp"

#include "pmc/apps/options.hpp"
#include "pmc/apps/program.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::apps {
namespace {

struct Arguments {
  std::filesystem::path model;
  DataArguments data{.options = {.images_suffice = true}}, shapes = data;
  DeviceRequest device;
  AugmentOptions augment;
  bool json = false;
};

AugmentReport augment(const Arguments& arguments) {
  const std::vector<Model> models = open_models(arguments.model);
  const ChosenDevice chosen = open_device(arguments.device);
  const Dataset dataset = open_dataset(arguments.data);
  AugmentOptions options = arguments.augment;
  if (!arguments.shapes.folder.empty()) options.shapes_from = open_dataset(arguments.shapes);
  options.compute = chosen.compute;
  options.threads = arguments.device.threads;
  ProgressLine line;
  options.progress = [&](std::string_view task, std::size_t done, std::size_t total) {
    line.update(task, done, total);
  };
  options.say = [&](const std::string& note) { line.say(note); };
  return augment(*chosen.device, models, dataset, options);
}

/// --NAME LEAST [MOST]. Without MOST, that is `most`, or else LEAST.
template <class Number>
void add_range_option(CLI::App& app, const std::string& name, Range<Number>& range, const std::string& help,
                      std::optional<Number> most = {}) {
  const auto set = [&range, most](const std::vector<Number>& given) {
    range = {given.front(), given.size() > 1 ? given.back() : most.value_or(given.front())};
  };
  app.add_option_function<std::vector<Number>>(name, set, formatted("{} (default: {} {})", help, range.low, range.high))
      ->expected(1, 2)
      ->type_name("LEAST [MOST]");
}

void declare(CLI::App& app, Arguments& arguments) {
  AugmentOptions& options = arguments.augment;
  add_model_option(app, arguments.model)->required();
  app.add_option("--data", arguments.data.folder, "The data set")->required()->type_name("DIR");
  app.add_option("--out", options.out, "A new folder, or that of a run to go on with")->required()->type_name("DIR");
  app.add_option("--frames", options.frames, "New frames (default: as many as the split has)")
      ->check(CLI::Range(1, 10'000'000));
  add_split_option(app, options.split, "Default: train");
  add_range_option(app, "--people", options.placement.people, "New people in a frame");
  add_range_option(app, "--heights", options.placement.height, "Their height in pixels");
  add_range_option<double>(app, "--visibility", options.placement.visibility, "How much of each is seen", 1);
  add_citypersons_option(app, options.citypersons);
  add_dataset_options(app, arguments.data.options);
  app.add_option("--shapes-from", arguments.shapes.folder, "Another data set to take shapes and heights from")
      ->type_name("DIR");
  app.add_option("--shapes-labels", arguments.shapes.options.label_mapping, "As --labels, for that data set");
  app.add_option("--shapes-format", arguments.shapes.options.format, "As --format, for that data set");
  app.add_option("--shapes-images", arguments.shapes.options.images, "As --images, for that data set")
      ->type_name("DIR");
  app.add_flag("--shapes-trust-masks", arguments.shapes.options.trust_masks, "As --trust-masks, for that data set");
  app.add_option("--previews", options.previews, "Frames that get a preview sheet")
      ->capture_default_str()
      ->check(CLI::NonNegativeNumber);
  add_seed_option(app, options.seed, "For places, shapes and codes");
  add_json_flag(app, arguments.json);
  add_device_options(app, arguments.device);
  app.callback([&] {
    print_report(augment(arguments), arguments.json);
    if (options.split == Split::val) return std::print(stderr, "These are validation frames: do not train on them\n");
    std::print(stderr, "Train a detector on {} or {}\n", (options.out / "annotations/merged.json").string(),
               (options.out / "yolo/data.yaml").string());
  });
}

}  // namespace
}  // namespace pmc::apps

int main(int argc, char** argv) {
  pmc::apps::Arguments arguments;
  return pmc::apps::run_program(argc, argv, "pmc_augment",
                                "Adds pedestrians to a data set's frames, with labels for detectors.",
                                "pmc_augment --model run --data ~/cityscapes --out augmented --frames 3000",
                                [&](CLI::App& app) { declare(app, arguments); });
}
