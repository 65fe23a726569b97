#include "pmc/apps/options.hpp"
#include "pmc/apps/program.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/sample/sampler.hpp"

namespace pmc::apps {
namespace {

struct Arguments {
  std::filesystem::path model;
  int stage = 0;
  std::size_t people = SIZE_MAX;
  DataArguments data;
  DeviceRequest device;
  SampleOptions sample;
  bool json = false;
};

SampleReport sample(const Arguments& arguments) {
  const Model model = open_model(arguments.model, arguments.stage);
  const ChosenDevice chosen = open_device(arguments.device);
  const Dataset dataset = open_dataset(arguments.data);
  ProgressLine line;
  line.say(formatted("Painting with {}{}", model.file().path().string(),
                     model.info().finished ? "" : ", from before the end of its stage"));
  SampleOptions options = arguments.sample;
  options.compute = chosen.compute;
  options.crops = crop_options(arguments.data, arguments.device.threads, line);
  options.crops.limit = arguments.people;
  options.progress = [&](std::size_t done, std::size_t total) { line.update("Painting", done, total); };
  return write_samples(*chosen.device, model, dataset, options);
}

void declare(CLI::App& app, Arguments& arguments) {
  SampleOptions& options = arguments.sample;
  add_model_option(app, arguments.model)->required();
  add_data_options(app, arguments.data);
  app.add_option("--out", options.out, "Where the images and sheets go")->required()->type_name("DIR");
  app.add_option("--stage", arguments.stage, "Default: the last that the run has")->check(CLI::Range(1, 7));
  add_split_option(app, options.split, "Default: val, if there is one");
  app.add_option("--people", arguments.people, "Only the first so many")->check(CLI::PositiveNumber);
  app.add_option("--codes", options.codes, "Samples for each person")->capture_default_str()->check(CLI::Range(1, 100));
  app.add_option("--interpolate", options.interpolation, "Also a sheet with so many images from one code to another")
      ->check(CLI::Range(2, 100));
  app.add_flag("--rebuild", options.rebuild, "Also paint each person from the encoder's code, and report the error");
  add_raw_weights_flag(app, options.weights);
  add_seed_option(app, options.seed, "For the codes");
  add_json_flag(app, arguments.json);
  add_device_options(app, arguments.device);
  app.callback([&] { print_report(sample(arguments), arguments.json); });
}

}  // namespace
}  // namespace pmc::apps

int main(int argc, char** argv) {
  pmc::apps::Arguments arguments;
  return pmc::apps::run_program(argc, argv, "pmc_sample",
                                "Paints new people into the places of a data set's real ones.",
                                "pmc_sample --model run --data ~/cityscapes --out samples --interpolate 8",
                                [&](CLI::App& app) { declare(app, arguments); });
}
