#include "pmc/train/json.hpp"

#include <string_view>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using nlohmann::json;

/// Calls `visit(at, depth)` for each bracket, comma and opening quote outside strings. The depth is that before it.
/// It also keeps the limit on nesting: the parser has none, and its callback takes quadratic time on long arrays.
template <class Text, class Visit>
void scan(const Text& text, const std::filesystem::path& path, Visit visit) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto letter = text[at];
    const int step = (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    if (step != 0 || letter == ',' || letter == '"') visit(at, depth);
    if (letter == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\';
    }
    depth += step;
    if (depth > kMaxJsonDepth) {
      throw Error(formatted("{} is nested more than {} deep, which is the limit", path.string(), kMaxJsonDepth));
    }
  }
}

template <class Text>
json parse(const Text& text, const std::filesystem::path& path, const json::parser_callback_t& keep = nullptr) {
  scan(text, path, [](std::size_t, int) {});
  try {
    return json::parse(text, keep);
  } catch (const json::exception& fault) {
    throw Error(
        formatted("{} is not valid JSON ({}); mend it there, and save it as UTF-8", path.string(), json_cause(fault)));
  }
}

MappedFile open_json(const std::filesystem::path& path) {
  MappedFile file(path);
  if (const std::size_t size = file.text().size(); size > kMaxJsonBytes) {
    throw Error(formatted("{} has {} MiB, and the limit for JSON is {} MiB; split it", path.string(), size >> 20,
                          kMaxJsonBytes >> 20));
  }
  return file;
}

bool is_utf16(std::string_view text) { return text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"); }

/// The text of each row of the list, with the space around it. None unless the list is there and is closed.
std::vector<std::string_view> find_rows(std::string_view text, const std::string& key,
                                        const std::filesystem::path& path) {
  const std::string quoted_key = '"' + key + '"';
  std::vector<std::string_view> rows;
  std::size_t last_string = 0, row_start = 0;
  int list_depth = 0;
  bool closed = false;
  scan(text, path, [&](std::size_t at, int depth) {
    const char letter = text[at];
    if (closed || depth > 2) return;
    if (list_depth == 0) {
      if (letter == '"') last_string = at;
      if (letter != '[' || (depth > 0 && (depth > 1 || !text.substr(last_string).starts_with(quoted_key)))) return;
      list_depth = depth + 1;
      row_start = at + 1;
    } else if (depth == list_depth && (letter == ',' || letter == ']' || letter == '}')) {
      rows.push_back(text.substr(row_start, at - row_start));
      row_start = at + 1;
      closed = letter != ',';
    }
  });
  if (!closed || (rows.size() == 1 && rows[0].find_first_not_of(" \t\r\n") == std::string_view::npos)) rows.clear();
  return rows;
}

}  // namespace

json read_json(const std::filesystem::path& path) {
  const MappedFile file = open_json(path);
  const std::string_view text = file.text();
  if (!is_utf16(text)) return parse(text, path);
  const bool little_endian = text.starts_with('\xff');
  std::u16string wide;
  for (std::size_t at = 2; at + 1 < text.size(); at += 2) {
    const auto byte = [&](bool second) { return static_cast<unsigned char>(text[at + second]); };
    wide += static_cast<char16_t>(byte(little_endian) << 8 | byte(!little_endian));
  }
  return parse(wide, path);
}

JsonList::JsonList(const std::filesystem::path& path, std::string key)
    : path_(path), key_(std::move(key)), file_(open_json(path)) {
  const std::string_view text = file_.text();
  if (is_utf16(text)) {
    outline_ = read_json(path);
    return;
  }
  rows_ = find_rows(text, key_, path);
  outline_ = rows_.empty()
                 ? parse_part(text)
                 : parse_part(std::string(text.begin(), rows_.front().begin()).append(rows_.back().end(), text.end()));
}

json JsonList::parse_part(std::string_view part) const {
  // A fault's line and column must count from the file's start, so that is parsed, keeping nothing.
  const auto check_whole = [&] { parse(file_.text(), path_, [](int, json::parse_event_t, json&) { return false; }); };
  if (rows_.empty()) check_whole();  // Or a long list that is cut off would be built before it is refused.
  json value = json::parse(part, nullptr, false);
  if (value.is_discarded()) check_whole();
  return value;
}

void JsonList::for_each(const std::function<void(const json&, std::string_view)>& visit) const {
  const auto& unsplit = (outline_.is_object() ? outline_.at(key_) : outline_).get_ref<const json::array_t&>();
  for (const std::string_view text : rows_) visit(parse_part(text), text);
  for (const json& row : unsplit) visit(row, row.dump());
}

std::string json_cause(const nlohmann::json::exception& fault) {
  std::string_view cause = fault.what();
  cause.remove_prefix(cause.find("] ") + 2);
  return std::string(cause.substr(0, cause.find("; last read")));
}

}  // namespace pmc
