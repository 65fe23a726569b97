#pragma once

#include <CLI/CLI.hpp>

#include "pmc/train/data/dataset.hpp"
#include "pmc/train/data/label_mapping.hpp"

namespace pmc::apps {

/// The options that settle how a data set is read.
inline void add_dataset_options(CLI::App& app, DatasetOptions& options) {
  app.add_option("--labels", options.label_mapping,
                 "What the label maps' values mean: a mapping file, or one of " + std::string(kBuiltInMappings));
  app.add_option("--format", options.format, "Which annotations to read, if the data set has several kinds")
      ->check(CLI::IsMember(std::vector<std::string>(kFormats.begin(), kFormats.end())));
  app.add_option("--images", options.images, "A COCO file's images, if several folders have files of their names")
      ->type_name("DIR");
  app.add_flag("--trust-masks", options.trust_masks, "Take every value of a mask for one person, whatever its shape");
}

/// For the programs that use boxes as well as masks.
inline void add_citypersons_option(CLI::App& app, std::filesystem::path& path) {
  app.add_option("--citypersons", path,
                 "CityPersons' boxes, if they are not in the data set: a .mat file, or a folder of .mat or JSON files");
}

}  // namespace pmc::apps
