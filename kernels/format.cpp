#include "pmc/kernels/format.hpp"

namespace pmc {

std::string vformatted(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

}  // namespace pmc
