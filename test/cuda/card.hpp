#pragma once

#include <string_view>
#include <vector>

#include "pmc/engine/device.hpp"

namespace pmc::test {

/// Ends the program with the status that means skipped.
[[noreturn]] void skip(std::string_view reason);

/// The first GPU, real or emulated. Where there is none, it skips.
std::unique_ptr<Device> open_card();

std::vector<DType> precisions_of(const Device& device);

}  // namespace pmc::test
