#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>

namespace pmc {

inline constexpr const char* kRecipeFile = "augment.json";

/// How pmc_augment made this folder. Nothing if it did not: other tools write files of that name too.
std::optional<nlohmann::json> read_recipe(const std::filesystem::path& folder);

}  // namespace pmc
