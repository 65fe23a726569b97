#pragma once

#include <format>
#include <string>
#include <string_view>

namespace pmc {

std::string vformatted(std::string_view pattern, std::format_args arguments);

/// std::format, compiled once. Inline, it would add three seconds to each file that calls it.
template <class... Arguments>
std::string formatted(std::format_string<const Arguments&...> pattern, const Arguments&... arguments) {
  return vformatted(pattern.get(), std::make_format_args(arguments...));
}

std::string joined(const auto& items, std::string_view separator) {
  std::string text;
  for (std::string_view before; const auto& item : items) {
    text += formatted("{}{}", before, item);
    before = separator;
  }
  return text;
}

}  // namespace pmc
