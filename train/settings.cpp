#include "pmc/train/settings.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>
#include <utility>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

using nlohmann::json;

constexpr std::array kBlockNames{"none", "residual", "msrb", "carb"};
constexpr std::array kSystemNames{"pmc", "pix2pixhd", "ps-gan"};
/// Below it, their generators or discriminators run out of pixels.
constexpr int kLeastBaselineSize = 32;

/// The settings of `base`, or else the paper's, with these changes.
struct Preset {
  std::string_view name, base, changes;
};

constexpr auto kPresets = std::to_array<Preset>({
    // What learnt the best people soonest. See docs/recipe.md.
    {"default", "paper", R"({"latent_dim": 8, "encoder_block": "residual", "use_heights": true,
                             "smooth_generator": true, "use_img_discriminator": false, "light_discriminators": true,
                             "copy_background": true, "lambda_l1": 20, "lambda_features": 25, "lambda_latent": 0.1,
                             "lambda_kl": 0.006, "learning_rate": 0.0003, "shift_crops": true,
                             "tall_people": true})"},
    {"paper", "", "{}"},
    {"small", "paper", R"({"width": 16, "max_width": 64})"},
    // A heavier L1 term and a shorter code teach the encoder the clothes' colours within a few thousand steps.
    {"demo", "paper", R"({"sizes": [32, 64, 128], "width": 16, "max_width": 32, "latent_dim": 8, "lambda_l1": 40,
                          "lambda_vgg": 0, "learning_rate": 0.001, "epochs": [16, 8, 5]})"},
    // A narrow model wants a higher rate.
    {"quick", "default", R"({"width": 16, "max_width": 64, "learning_rate": 0.001})"},
    // The systems that the paper compares its cascade with. See docs/systems.md.
    {"ours-1", "ours-4", R"({"encoder_block": "none", "decoder_block": "none"})"},
    {"ours-2", "ours-4", R"({"encoder_block": "residual", "decoder_block": "residual"})"},
    {"ours-3", "ours-4", R"({"decoder_block": "residual"})"},
    {"ours-4", "paper", R"({"sizes": 256})"},
    {"ours-1-no-maps", "ours-1", R"({"use_maps": false})"},
    {"ours-1-no-ped", "ours-1", R"({"use_ped_discriminator": false})"},
    {"ours-1-no-vgg", "ours-1", R"({"lambda_vgg": 0})"},
    {"pix2pixhd", "", R"({"system": "pix2pixhd", "sizes": 256, "max_width": 1024, "lambda_l1": 0, "lambda_vgg": 10})"},
    // The code seeds its noise with a bit for each dimension.
    {"ps-gan", "", R"({"system": "ps-gan", "sizes": 256, "max_width": 512, "latent_dim": 32, "use_maps": false,
                       "lambda_l1": 100, "lambda_vgg": 0})"},
});

/// One key of the JSON form.
struct Field {
  std::string key;
  std::string expected;
  std::function<bool(const json&)> accepts;
  std::function<void(const json&)> set;
  std::function<json()> get;
};

template <class T>
Field plain(std::string key, T& target, std::string expected, std::function<bool(const json&)> accepts) {
  return {std::move(key), std::move(expected), std::move(accepts),
          [&target](const json& value) { value.get_to(target); }, [&target] { return json(target); }};
}

std::function<bool(const json&)> within(int low, int high) {
  return [=](const json& value) {
    return value.is_number() && std::trunc(value.get<double>()) == value.get<double>() && value.get<double>() >= low &&
           value.get<double>() <= high;
  };
}

Field whole(std::string key, int& target, int low, int high) {
  return plain(std::move(key), target, formatted("a whole number from {} to {}", low, high), within(low, high));
}

Field real(std::string key, double& target, int high) {
  return plain(std::move(key), target, formatted("a number from 0 to {}", high),
               [high](const json& value) { return value.is_number() && value >= 0 && value <= high; });
}

Field flag(std::string key, bool& target) { return plain(std::move(key), target, "true or false", &json::is_boolean); }

/// A lone number stands for a list of one.
Field list(std::string key, std::vector<int>& target, int low, int high) {
  return {std::move(key), formatted("a whole number from {} to {}, or a list of them", low, high),
          [=](const json& value) {
            return value.is_array() ? !value.empty() && std::all_of(value.begin(), value.end(), within(low, high))
                                    : within(low, high)(value);
          },
          [&target](const json& value) { (value.is_array() ? value : json::array({value})).get_to(target); },
          [&target] { return json(target); }};
}

/// `names` are in the order of the enumerators.
template <class Enum, std::size_t Count>
Field choice(std::string key, Enum& target, const std::array<const char*, Count>& names) {
  const auto index_of = [=](const json& value) {
    return std::ranges::find(names, value.is_string() ? value.get<std::string>() : "") - names.begin();
  };
  return {std::move(key), formatted("one of {}", joined(names, ", ")),
          [=](const json& value) { return index_of(value) < std::ssize(names); },
          [=, &target](const json& value) { target = static_cast<Enum>(index_of(value)); },
          [=, &target] { return json(names.at(std::to_underlying(target))); }};
}

std::vector<Field> fields_of(Settings& settings) {
  Config& config = settings.config;
  return {choice("system", config.system, kSystemNames),
          list("sizes", config.sizes, Settings::kMinSize, Settings::kMaxSize),
          whole("width", config.width, 1, 512),
          whole("max_width", config.max_width, 1, 2048),
          whole("latent_dim", config.latent_dim, 1, 512),
          choice("encoder_block", config.encoder_block, kBlockNames),
          choice("decoder_block", config.decoder_block, kBlockNames),
          flag("use_maps", config.use_maps),
          flag("use_heights", config.use_heights),
          flag("smooth_generator", config.smooth_generator),
          flag("use_img_discriminator", config.use_img_discriminator),
          flag("use_ped_discriminator", config.use_ped_discriminator),
          flag("light_discriminators", config.light_discriminators),
          flag("copy_background", config.copy_background),
          real("lambda_l1", config.lambda_l1, 1'000'000),
          real("lambda_features", config.lambda_features, 1'000'000),
          real("lambda_latent", config.lambda_latent, 1'000'000),
          real("lambda_kl", config.lambda_kl, 1'000'000),
          real("lambda_vgg", config.lambda_vgg, 1'000'000),
          plain("learning_rate", config.learning_rate, "a number above 0, up to 1",
                [](const json& value) { return value.is_number() && value > 0 && value <= 1; }),
          real("previous_stage_factor", config.previous_stage_factor, 1),
          list("epochs", settings.epochs, 0, 1'000'000),
          flag("shift_crops", settings.shift_crops),
          flag("tall_people", settings.tall_people),
          whole("batch", settings.batch, 1, 4096),
          plain("seed", settings.seed, "a whole number from 0", &json::is_number_unsigned)};
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
  }
  return row.back();
}

void check(const Field& field, const json& value, const std::string& origin) {
  if (field.accepts(value)) return;
  // Printing recurses, so a value that could be deeply nested is only described.
  const bool nested =
      value.is_structured() && std::any_of(value.begin(), value.end(), std::mem_fn(&json::is_structured));
  throw Error(formatted("{}: {} must be {}, not {}", origin, field.key, field.expected,
                        nested ? "a nested value" : value.dump(-1, ' ', false, json::error_handler_t::replace)));
}

void set(Settings& settings, const std::string& key, const json& value, const std::string& origin) {
  const std::vector<Field> fields = fields_of(settings);
  const Field& nearest =
      *std::ranges::min_element(fields, {}, [&](const Field& f) { return edit_distance(key, f.key); });
  if (nearest.key != key) {
    throw Error(formatted("{}: there is no setting \"{}\"; did you mean \"{}\"?", origin, key, nearest.key));
  }
  check(nearest, value, origin);
  nearest.set(value);
}

void set_all(Settings& settings, const json& object, const std::string& origin) {
  if (!object.is_object()) throw Error(origin + ": settings must be a JSON object, such as {\"width\": 32}");
  for (const auto& [key, value] : object.items()) set(settings, key, value, origin);
}

Settings preset_settings(std::string_view name) {
  const auto* preset = std::ranges::find(kPresets, name, &Preset::name);
  if (preset == kPresets.end())
    throw Error(formatted("there is no preset \"{}\"; choose from {}", name, joined(preset_names(), ", ")));
  Settings settings = preset->base.empty() ? Settings{} : preset_settings(preset->base);
  set_all(settings, json::parse(preset->changes), std::string(name));
  return settings;
}

}  // namespace

std::vector<std::string> preset_names() {
  return kPresets | std::views::transform(&Preset::name) | std::ranges::to<std::vector<std::string>>();
}

Settings resolve_settings(const SettingsSources& sources) {
  Settings settings = sources.base.value_or(preset_settings(sources.preset));
  const std::vector<int> preset_epochs = settings.epochs;
  if (sources.file) set_all(settings, read_json(*sources.file), sources.file->string());
  for (const std::string& assignment : sources.assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw Error(formatted("--set {}: write KEY=VALUE, such as width=32", assignment));
    std::string text = assignment.substr(equals + 1);
    if (text.starts_with('.')) text.insert(0, 1, '0');  // JSON has no ".001".
    const json value = json::accept(text) ? json::parse(text) : json(text);
    set(settings, assignment.substr(0, equals), value, "--set " + assignment);
  }
  // Fewer stages than the preset has take its first counts.
  if (settings.epochs == preset_epochs && std::ssize(settings.epochs) > settings.config.stages()) {
    settings.epochs.resize(settings.config.sizes.size());
  }
  validate(settings);
  return settings;
}

Settings parse_settings(const std::string& text, const std::string& origin) {
  Settings settings;
  set_all(settings, json::parse(text, nullptr, false), origin);
  try {
    validate(settings);
  } catch (const Error& fault) {
    throw Error(formatted("{}: {}", origin, fault.what()));
  }
  return settings;
}

void validate(const Settings& settings) {
  Settings copy = settings;
  for (const Field& field : fields_of(copy)) check(field, field.get(), "settings");
  const std::vector<int>& sizes = settings.config.sizes;
  if (!std::has_single_bit(static_cast<unsigned>(sizes.front())) ||
      std::ranges::adjacent_find(sizes, [](int a, int b) { return b != 2 * a; }) != sizes.end()) {
    throw Error(formatted("sizes must be powers of two, each twice the one before, not [{}]", joined(sizes, ", ")));
  }
  if (settings.config.is_baseline() && (sizes.size() != 1 || sizes.front() < kLeastBaselineSize)) {
    throw Error(formatted("{} has one stage, of at least {} pixels, not [{}]; give one size, such as sizes=128",
                          kSystemNames.at(std::to_underlying(settings.config.system)), kLeastBaselineSize,
                          joined(sizes, ", ")));
  }
  if (const Config& config = settings.config;
      !config.is_baseline() && !config.use_img_discriminator && !config.use_ped_discriminator)
    throw Error("use_img_discriminator and use_ped_discriminator are both false; a GAN needs one of them");
  if (settings.epochs.back() == 0 || !std::ranges::is_partitioned(settings.epochs, std::logical_not())) {
    throw Error(
        "epochs may be 0 only for the first stages, which then keep the weights of --init, and not for the last");
  }
  if (settings.epochs.size() != 1 && settings.epochs.size() != sizes.size()) {
    throw Error(formatted("epochs has {} counts for {} stages; give one for each, or one for all",
                          settings.epochs.size(), sizes.size()));
  }
}

std::string to_json(const Settings& settings) {
  Settings copy = settings;
  std::vector<std::string> lines;
  for (const Field& field : fields_of(copy)) lines.push_back(formatted("  \"{}\": {}", field.key, field.get().dump()));
  return formatted("{{\n{}\n}}\n", joined(lines, ",\n"));
}

std::string describe_differences(const Settings& there, const Settings& here) {
  Settings first = there, second = here;
  std::vector<std::string> differences;
  for (const auto& [theirs, ours] : std::views::zip(fields_of(first), fields_of(second))) {
    if (theirs.get() == ours.get()) continue;
    differences.push_back(formatted("{} is {} there and {} here", ours.key, theirs.get().dump(), ours.get().dump()));
  }
  return joined(differences, "; ");
}

}  // namespace pmc
