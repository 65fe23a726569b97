#include "pmc/train/data/label_mapping.hpp"

#include <charconv>

#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/data/listing.hpp"
#include "pmc/train/json.hpp"

namespace pmc {
namespace {

std::uint32_t packed(Rgb colour) { return colour.red << 16 | colour.green << 8 | colour.blue; }

std::optional<std::uint32_t> whole_number(std::string_view text, int base, std::uint32_t largest) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  std::uint32_t number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number, base);
  if (failure != std::errc() || end != text.data() + text.size() || number > largest) return std::nullopt;
  return number;
}

/// "#804080" or "128,64,128".
std::optional<std::uint32_t> parse_colour(std::string_view text) {
  if (text.starts_with('#')) return text.size() == 7 ? whole_number(text.substr(1), 16, 0xffffff) : std::nullopt;
  if (std::ranges::count(text, ',') != 2) return std::nullopt;
  std::uint32_t colour = 0;
  for (int channel = 0; channel < 3; ++channel) {
    const std::size_t comma = text.find(',');
    const std::optional<std::uint32_t> level = whole_number(text.substr(0, comma), 10, 255);
    if (!level) return std::nullopt;
    colour = colour << 8 | *level;
    text.remove_prefix(comma + 1);
  }
  return colour;
}

std::uint8_t parse_label(const nlohmann::json& value, const std::filesystem::path& file) {
  if (value.is_number_unsigned() && value < kLabelClasses.size()) return value;
  if (const auto named = value.is_string() ? label_named(value.get<std::string>()) : std::nullopt) return *named;
  std::string names;
  for (const LabelClass& known : kLabelClasses) names += formatted("{}{}", names.empty() ? "" : ", ", known.name);
  throw Error(formatted("{}: {} is not a Cityscapes class; use one of {}", file.string(), value.dump(), names));
}

}  // namespace

std::optional<std::uint8_t> label_named(std::string_view name) {
  std::string spelt = lower_case(name);
  std::ranges::replace(spelt, '_', ' ');
  const auto* const found = std::ranges::find(kLabelClasses, spelt, &LabelClass::name);
  if (found == kLabelClasses.end()) return std::nullopt;
  return found - kLabelClasses.begin();
}

LabelMapping LabelMapping::load(const std::string& name_or_file) {
  LabelMapping mapping;
  mapping.name_ = name_or_file;
  mapping.by_colour_ = name_or_file == "colours" || name_or_file == "colors";
  const bool train_ids = name_or_file == "train-ids";
  if (mapping.by_colour_ || train_ids || name_or_file == "cityscapes") {
    // Where classes share a value, the first has it.
    for (std::uint32_t id = 0; id < kLabelClasses.size(); ++id) {
      const LabelClass& known = kLabelClasses[id];
      mapping.labels_.emplace(mapping.by_colour_ ? packed(known.colour) : train_ids ? known.train_id : id, id);
    }
  } else if (std::filesystem::exists(name_or_file)) {
    mapping.read(name_or_file);
  } else {
    throw Error(formatted("the label mapping {} is neither a file nor one of {}", name_or_file, kBuiltInMappings));
  }
  return mapping;
}

void LabelMapping::read(const std::filesystem::path& file) {
  const nlohmann::json settings = read_json(file);
  const auto fail = [&](const std::string& cause) { return Error(formatted("{}: {}", file.string(), cause)); };
  if (!settings.contains("labels") || !settings["labels"].is_object() || settings["labels"].empty()) {
    throw fail(R"(a mapping needs "labels", as in {"labels": {"0": "road", "11": "person"}})");
  }
  for (const auto& [key, value] : settings.items()) {
    if (key == "other") {
      other_ = parse_label(value, file);
    } else if (key == "first_instance" && value.is_number_unsigned() && value >= 1 && value <= 0xffff) {
      first_instance_ = value.get<int>();
    } else if (key != "labels") {
      throw fail(formatted(R"(cannot use "{}": {}; the keys are "labels", "other" and "first_instance" (1 to 65535))",
                           key, value.dump()));
    }
  }
  for (const auto& [key, value] : settings["labels"].items()) {
    const std::optional<std::uint32_t> colour = parse_colour(key),
                                       source = colour ? colour : whole_number(key, 10, 0xffff);
    if (!source)
      throw fail(formatted(R"("{}" is neither a number nor a colour such as "#804080" or "128,64,128")", key));
    if (!labels_.empty() && by_colour_ != colour.has_value()) throw fail("it mixes numbers and colours; keep one kind");
    by_colour_ = colour.has_value();
    if (!labels_.emplace(*source, parse_label(value, file)).second) {
      throw fail(formatted(R"("{}" is there twice; keep one)", key));
    }
  }
}

LabelMap LabelMapping::apply(const StoredMap& stored, const std::filesystem::path& file) const {
  if (stored.true_colour && !by_colour_) {
    throw Error(formatted("{} holds colours, and the mapping {} is for numbers; give it colours, such as \"#804080\"",
                          file.string(), name_));
  }
  LabelMap labels(stored.numbers.width, stored.numbers.height);
  for_each_run(stored.numbers, [&](const Box& run, std::uint16_t number) {
    std::uint32_t key = number;
    if (by_colour_) key = stored.colours.empty() ? number * 0x010101U : packed(stored.colours[number]);
    const auto found = labels_.find(key);
    const std::optional<std::uint8_t> mapped = found != labels_.end() ? found->second : other_;
    if (!mapped) {
      throw Error(formatted(R"({} holds {}, which the mapping {} lacks; add it, or add "other": "unlabeled")",
                            file.string(), by_colour_ ? formatted("#{:06x}", key) : std::to_string(key), name_));
    }
    fill(labels, run, *mapped);
  });
  return labels;
}

bool LabelMapping::is_identity() const {
  return !by_colour_ && std::ranges::all_of(labels_, [](const auto& pair) { return pair.first == pair.second; });
}

std::uint64_t LabelMapping::fingerprint() const {
  std::string text = formatted("{} {} {}", by_colour_, other_.value_or(kNoTrainId), first_instance_.value_or(0));
  for (const auto& [from, to] : labels_) text += formatted(" {}:{}", from, to);
  return stable_hash(text);
}

}  // namespace pmc
