#pragma once

#include <span>
#include <string_view>

namespace pmc {

/// The memory of a vector, an array or a span, to hash or to write.
template <class Items>
std::string_view bytes_of(const Items& items) {
  const std::span all(items);
  return {reinterpret_cast<const char*>(all.data()), all.size_bytes()};
}

}  // namespace pmc
