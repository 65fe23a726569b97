#include "pmc/train/data/augmented.hpp"

#include <algorithm>
#include <array>

#include "pmc/kernels/error.hpp"
#include "pmc/train/json.hpp"

namespace pmc {

std::optional<nlohmann::json> read_recipe(const std::filesystem::path& folder) try {
  if (!is_regular_file(folder / kRecipeFile)) return std::nullopt;
  nlohmann::json recipe = read_json(folder / kRecipeFile);
  constexpr std::array kKeys{"model", "data", "shapes", "seed", "people", "heights", "visibility", "frames"};
  if (!std::ranges::all_of(kKeys, [&](const char* key) { return recipe.contains(key); })) return std::nullopt;
  if (!recipe["data"].is_string() || !recipe["data"].get<std::string>().contains(" frames")) return std::nullopt;
  return recipe;
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace pmc
