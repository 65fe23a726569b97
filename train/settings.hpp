#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "pmc/layers/config.hpp"

namespace pmc {

/// All that decides what a run learns, but for its data. In JSON it is one flat object, Config's fields included.
struct Settings {
  static constexpr int kMinSize = 16, kMaxSize = 1024;

  Config config;
  std::vector<int> epochs{200};  ///< For each stage, or one count for all. The first stages may have 0.
  int batch = 1;
  std::uint64_t seed = 0;
  bool shift_crops = false;  ///< Whether training moves each crop by a few pixels, besides flipping it.
  bool tall_people = false;  ///< Whether a stage also takes those who are taller than the paper allows, scaled down.

  int epochs_of(int stage) const { return epochs.at(epochs.size() == 1 ? 0 : stage - 1); }

  bool operator==(const Settings&) const = default;
};

std::vector<std::string> preset_names();

/// Each of these overrides the one before.
struct SettingsSources {
  std::string preset = "default";
  std::optional<std::filesystem::path> file;
  std::vector<std::string> assignments;  ///< KEY=JSON. A word needs no quotes.
  std::optional<Settings> base;          ///< Stands in for the preset.
};

// These throw Error for an unknown key or an impossible value, naming it and where it came from.
Settings resolve_settings(const SettingsSources& sources);
Settings parse_settings(const std::string& json, const std::string& origin);
void validate(const Settings& settings);

std::string to_json(const Settings& settings);

/// Such as "width is 16 there and 64 here". Empty if they are the same.
std::string describe_differences(const Settings& there, const Settings& here);

}  // namespace pmc
