#pragma once

#include <CLI/CLI.hpp>

#include <print>

#include "pmc/apps/data_options.hpp"
#include "pmc/apps/program.hpp"
#include "pmc/engine/device_choice.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/crops.hpp"
#include "pmc/train/model_file.hpp"
#include "pmc/train/settings.hpp"

namespace pmc::apps {

inline void add_precision_option(CLI::App& app, DeviceRequest& request) {
  app.add_option_function<std::string>(
         "--precision",
         [&request](const std::string& name) { request.precision = name == "bf16" ? DType::bf16 : DType::f32; },
         "Default: bf16 on a GPU that has it, fp32 elsewhere")
      ->check(CLI::IsMember({"fp32", "bf16"}));
}

inline void add_device_options(CLI::App& app, DeviceRequest& request) {
  app.add_option("--device", request.device, "auto, cpu, cuda or cuda:N")->capture_default_str();
  add_precision_option(app, request);
  add_threads_option(app, request.threads);
}

/// Opens the device, and says which it is.
inline ChosenDevice open_device(DeviceRequest request) {
  request.cuda.warn = [](const std::string& warning) { std::print(stderr, "{}\n", warning); };
  ChosenDevice chosen = choose_device(request);
  std::print(stderr, "{}\n", chosen.account);
  return chosen;
}

inline CLI::Option* add_model_option(CLI::App& app, std::filesystem::path& model) {
  return app.add_option("--model", model, "A run's folder, or one model file")->type_name("RUN");
}

inline void add_raw_weights_flag(CLI::App& app, Weights& weights) {
  app.add_flag_callback(
      "--raw-weights", [&weights] { weights = Weights::raw; }, "Paint with the last step's weights, not their average");
}

/// `split` is a Split, or an optional one.
void add_split_option(CLI::App& app, auto& split, const std::string& help) {
  app.add_option_function<std::string>(
         "--split", [&split](const std::string& name) { split = name == "val" ? Split::val : Split::train; }, help)
      ->check(CLI::IsMember({"train", "val"}));
}

/// A data set that people are cropped from.
struct DataArguments {
  std::filesystem::path folder, cache;
  DatasetOptions options;
};

inline void add_data_options(CLI::App& app, DataArguments& data) {
  app.add_option("--data", data.folder, "The data set")->required()->type_name("DIR");
  add_dataset_options(app, data.options);
  app.add_option("--cache", data.cache, "Where the crops are kept (default: ~/.cache/pmc)")->type_name("DIR");
}

/// Opens the data set, and says what it is.
inline Dataset open_dataset(const DataArguments& data) {
  Dataset dataset = Dataset::open(data.folder, data.options);
  std::print(stderr, "Data: {}\n", dataset.description());
  for (const std::string& note : dataset.notes()) std::print(stderr, "{}\n", note);
  return dataset;
}

inline CropOptions crop_options(const DataArguments& data, int threads, ProgressLine& line) {
  return {.cache_folder = data.cache.empty() ? default_cache_folder() : data.cache,
          .threads = threads,
          .progress = [&line](std::size_t done, std::size_t total) { line.update("Cutting crops", done, total); }};
}

inline void add_settings_options(CLI::App& app, SettingsSources& sources) {
  app.add_option("--preset", sources.preset, formatted("One of {}", joined(preset_names(), ", ")))
      ->capture_default_str();
  app.add_option("--config", sources.file, "A JSON file of settings, which override the preset's")->type_name("FILE");
  app.add_option("--set", sources.assignments, "Settings that override both, such as width=32 'sizes=[64]'")
      ->type_name("KEY=JSON");
}

/// --KEY N, which is short for --set KEY=N.
inline void add_setting_option(CLI::App& app, const std::string& key, SettingsSources& sources,
                               const std::string& help) {
  app.add_option_function<std::string>(
         "--" + key, [key, &sources](const std::string& value) { sources.assignments.push_back(key + "=" + value); },
         help)
      ->type_name("N");
}

}  // namespace pmc::apps
