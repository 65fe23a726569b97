#include <filesystem>
#include <print>

#include "pmc/apps/data_options.hpp"
#include "pmc/apps/program.hpp"
#include "pmc/engine/file.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/check.hpp"
#include "pmc/train/data/crops.hpp"
#include "pmc/train/data/demo.hpp"
#include "pmc/train/image/png.hpp"

namespace pmc::apps {
namespace {

struct Arguments {
  std::filesystem::path folder, sheet, citypersons;
  DatasetOptions dataset;
  DemoOptions demo;
  int threads = 0;
  bool json = false;
};

void write_sheet(const Image& sheet, std::filesystem::path file) {
  if (file.empty() && user_cache_folder().empty())
    return std::print(stderr, "There is no cache folder for a sheet of crops; pass --sheet to get one\n");
  if (file.empty()) file = default_cache_folder() / "check.png";
  std::filesystem::create_directories(std::filesystem::absolute(file).parent_path());
  write_png(file, sheet);
  std::print(stderr, "Crops with their masks: {}\n", file.string());
}

void check(const Arguments& arguments) {
  const Dataset dataset = Dataset::open(arguments.folder, arguments.dataset);
  const DataReport report = [&] {
    ProgressLine line;
    return check_dataset(dataset, CityPersons::find(dataset, arguments.citypersons), arguments.threads,
                         [&](std::size_t done, std::size_t total) { line.update("Reading", done, total); });
  }();
  print_report(report, arguments.json);
  for (const std::string& fault : report.faults) std::print(stderr, "fault: {}\n", fault);
  if (!report.sheet.empty()) write_sheet(report.sheet, arguments.sheet);
  if (const std::size_t count = report.faults.size(); count > 0) {
    throw Error(
        formatted("{} has {} {}, listed above", arguments.folder.string(), count, count == 1 ? "fault" : "faults"));
  }
}

void demo(const Arguments& arguments) {
  write_demo_dataset(arguments.folder, arguments.demo);
  std::print(stderr, "Drew {} training and {} validation frames in {}\n", arguments.demo.train_frames,
             arguments.demo.val_frames, arguments.folder.string());
}

void declare(CLI::App& app, Arguments& arguments) {
  app.require_subcommand(1);
  CLI::App& checking = *app.add_subcommand("check", "Report what training would use and skip, and every faulty file");
  checking.add_option("DIR", arguments.folder, "The data set")->required();
  add_json_flag(checking, arguments.json);
  checking.add_option("--sheet", arguments.sheet,
                      "Where to draw crops with their masks (default: in the cache folder)");
  add_dataset_options(checking, arguments.dataset);
  add_citypersons_option(checking, arguments.citypersons);
  checking.add_flag("--images-suffice", arguments.dataset.images_suffice,
                    "Accept frames without maps, as pmc_augment does");
  add_threads_option(checking, arguments.threads);
  checking.callback([&] { check(arguments); });

  CLI::App& drawing = *app.add_subcommand("demo", "Draw street scenes with people, in Cityscapes' layout");
  drawing.option_defaults()->always_capture_default();
  drawing.add_option("DIR", arguments.folder, "A new or empty folder")->required()->default_str("");
  drawing.add_option("--frames", arguments.demo.train_frames, "Training frames")->check(CLI::Range(0, 999'999));
  drawing.add_option("--val-frames", arguments.demo.val_frames, "Validation frames")->check(CLI::Range(0, 999'999));
  drawing.add_option("--width", arguments.demo.width, "In pixels")->check(CLI::Range(32, 8192));
  drawing.add_option("--height", arguments.demo.height, "In pixels")->check(CLI::Range(32, 8192));
  add_seed_option(drawing, arguments.demo.seed, "Another seed draws other scenes");
  add_threads_option(drawing, arguments.demo.threads);
  drawing.callback([&] { demo(arguments); });
}

}  // namespace
}  // namespace pmc::apps

int main(int argc, char** argv) {
  pmc::apps::Arguments arguments;
  return pmc::apps::run_program(argc, argv, "pmc_data", "Checks a data set, or draws one.",
                                "pmc_data check ~/cityscapes\n"
                                "pmc_data demo drawn --frames 20",
                                [&](CLI::App& app) { declare(app, arguments); });
}
