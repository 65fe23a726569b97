#include <filesystem>
#include <print>

#include "pmc/apps/options.hpp"
#include "pmc/apps/program.hpp"
#include "pmc/train/augment/survey.hpp"
#include "pmc/train/eval/miss_rate_report.hpp"
#include "pmc/train/eval/quality_report.hpp"
#include "pmc/train/json.hpp"

namespace pmc::apps {
namespace {

struct FidArguments {
  std::filesystem::path inception, model, features;
  std::vector<std::filesystem::path> folders;
  int stage = 0;
  DataArguments data;
  DeviceRequest device;
  ScoreOptions score;
  bool json = false;
};

QualityReport fid(const FidArguments& arguments) {
  std::vector<Model> models;
  std::vector<ImageSet> sets;
  sets.reserve(arguments.folders.size());
  for (const std::filesystem::path& folder : arguments.folders) sets.push_back(images_in(folder));
  if (sets.empty()) {
    models =
        arguments.stage == 0 ? open_models(arguments.model) : std::vector{open_model(arguments.model, arguments.stage)};
  }
  const ChosenDevice chosen = open_device(arguments.device);
  ProgressLine line;
  ScoreOptions options = arguments.score;
  options.painter.compute = chosen.compute;
  options.crops = crop_options(arguments.data, arguments.device.threads, line);
  options.progress = [&](std::size_t done, std::size_t total) { line.update("Scoring", done, total); };
  Inception inception(*chosen.device, arguments.inception, {options.crops.cache_folder, arguments.device.threads});
  return sets.empty() ? score_models(*chosen.device, inception, models, open_dataset(arguments.data), options)
                      : score_images(inception, sets[0], sets[1], arguments.features, options.progress);
}

void declare(CLI::App& command, FidArguments& arguments) {
  Protocol& protocol = arguments.score.protocol;
  command.add_option("--inception", arguments.inception, "Inception-v3's weights")->required()->type_name("FILE");
  CLI::Option* folders =
      command.add_option("folders", arguments.folders, "In place of a model: real images, then generated ones")
          ->expected(2)
          ->type_name("DIR");
  command.add_option("--save-features", arguments.features, "Also write both folders' features, as safetensors")
      ->needs(folders)
      ->type_name("FILE");
  CLI::Option* model = add_model_option(command, arguments.model);
  add_data_options(command, arguments.data);
  model->excludes(folders)->needs(command.get_option("--data")->required(false));
  command.add_option("--stage", arguments.stage, "Default: each that the run has")->check(CLI::Range(1, 7));
  command.add_option("--people", protocol.people, "So many are drawn from the validation crops")
      ->capture_default_str()
      ->check(CLI::Range(static_cast<int>(kFewestRows), 1'000'000));
  command.add_option("--codes", protocol.codes, "Samples for each person")
      ->capture_default_str()
      ->check(CLI::Range(1, 100));
  add_seed_option(command, protocol.seed, "For the draw and the codes");
  add_raw_weights_flag(command, arguments.score.painter.weights);
  for (const char* name : {"--data", "--labels", "--format", "--images", "--trust-masks", "--stage", "--people",
                           "--codes", "--seed", "--raw-weights"}) {
    command.get_option(name)->excludes(folders);
  }
  add_json_flag(command, arguments.json);
  add_device_options(command, arguments.device);
  command.callback([&] {
    if (arguments.model.empty() && arguments.folders.empty())
      throw CLI::RequiredError("--model, or a pair of folders,");
    print_report(fid(arguments), arguments.json);
  });
}

struct MissRateArguments {
  std::filesystem::path truth;
  std::vector<std::filesystem::path> detections;
  std::optional<std::string> truth_category;
  DetectionOptions options;
  int resamples = 2000;
  std::uint64_t seed = 0;
  bool json = false;
};

void miss_rate(const MissRateArguments& arguments) {
  const Truth truth = read_truth(arguments.truth, arguments.truth_category);
  for (const std::string& note : truth.notes) std::print(stderr, "{}\n", note);
  const auto read = [&](const std::filesystem::path& file) {
    Detections detections = read_detections(file, truth, arguments.options);
    if (std::ranges::all_of(detections, &std::vector<Detection>::empty))
      std::print(stderr, "Warning: {} has no detection of a pedestrian, so it misses everybody\n", file.string());
    return detections;
  };
  const Detections first = read(arguments.detections.front());
  std::optional<Detections> second;
  if (arguments.detections.size() > 1) second = read(arguments.detections.back());
  print_report(MissRateReport(truth, first, second, arguments.resamples, arguments.seed), arguments.json);
}

void declare(CLI::App& command, MissRateArguments& arguments) {
  command.add_option("--truth", arguments.truth, "val_gt.json, anno_val.mat or a COCO file")
      ->required()
      ->type_name("FILE");
  command
      .add_option("--detections", arguments.detections,
                  "COCO results; with two files, the second is compared with the first")
      ->required()
      ->expected(1, 2)
      ->type_name("FILE");
  command.add_option("--category", arguments.options.category,
                     "The detections' category_id for pedestrians (default: the truth's)");
  command.add_option("--truth-category", arguments.truth_category, "The truth's, if its names leave that in doubt");
  command
      .add_option_function<std::string>(
          "--frames-by",
          [&](const std::string& key) {
            arguments.options.frames_by = key == "id" ? DetectionOptions::Key::id : DetectionOptions::Key::name;
          },
          "Whether a detection's image_id is its frame's id or name, if it could be either")
      ->check(CLI::IsMember({"id", "name"}));
  command.add_option("--resamples", arguments.resamples, "Draws of frames for the interval")
      ->capture_default_str()
      ->check(CLI::Range(100, 1'000'000));
  add_seed_option(command, arguments.seed, "For those draws");
  add_json_flag(command, arguments.json);
  command.callback([&] { miss_rate(arguments); });
}

struct HeightsArguments {
  DataArguments data;
  std::filesystem::path citypersons;
  int threads = 0;
  bool json = false;
};

void heights(const HeightsArguments& arguments) {
  const Dataset dataset = open_dataset(arguments.data);
  const std::optional<CityPersons> boxes = CityPersons::find(dataset, arguments.citypersons);
  const HeightErrors errors = [&] {
    ProgressLine line;
    return test_heights({dataset, Split::train, boxes}, {dataset, Split::val, boxes}, arguments.threads,
                        [&](std::size_t done, std::size_t total) { line.update("Reading", done, total); });
  }();
  const double model = 100 * errors.model, one_line = 100 * errors.one_line;
  if (arguments.json) {
    std::print("{}\n", json_text(nlohmann::json{{"people", errors.people}, {"error", model}, {"one_line", one_line}}));
  } else {
    std::print("Median error over {} pedestrians: {:.1f}% (one line for all frames: {:.1f}%)\n", errors.people, model,
               one_line);
  }
}

void declare(CLI::App& command, HeightsArguments& arguments) {
  command.add_option("--data", arguments.data.folder, "A data set with both splits")->required()->type_name("DIR");
  add_citypersons_option(command, arguments.citypersons);
  add_dataset_options(command, arguments.data.options);
  add_threads_option(command, arguments.threads);
  add_json_flag(command, arguments.json);
  command.callback([&] { heights(arguments); });
}

}  // namespace
}  // namespace pmc::apps

int main(int argc, char** argv) {
  pmc::apps::FidArguments fid;
  pmc::apps::MissRateArguments miss_rate;
  pmc::apps::HeightsArguments heights;
  return pmc::apps::run_program(
      argc, argv, "pmc_eval", "Scores generated images, a detector, or the placing of people.",
      "pmc_eval fid --model run --data ~/cityscapes --inception inception.safetensors\n"
      "pmc_eval miss-rate --truth val_gt.json --detections before.json after.json\n"
      "pmc_eval heights --data ~/cityscapes",
      [&](CLI::App& app) {
        app.require_subcommand(1);
        declare(*app.add_subcommand("fid", "FID, KID and diversity of a model, or FID and KID of two folders"), fid);
        declare(*app.add_subcommand("miss-rate", "CityPersons' log-average miss rate"), miss_rate);
        declare(*app.add_subcommand("heights", "How well pmc_augment predicts real people's heights"), heights);
      });
}
