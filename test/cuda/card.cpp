#include "pmc/test/cuda/card.hpp"

#include <cstdlib>
#include <iostream>

#include "pmc/kernels/error.hpp"

namespace pmc::test {

void skip(std::string_view reason) {
  std::cerr << "skipped: " << reason << '\n';
  std::_Exit(77);
}

std::unique_ptr<Device> open_card() {
  try {
    return make_cuda_device(0, {.warn = [](const std::string& warning) { std::cerr << warning << '\n'; }});
  } catch (const Error& error) {
    // A card that is there and cannot be used is a failure.
    if (!std::string_view(error.what()).starts_with("no GPU")) throw;
    skip(error.what());
  }
}

std::vector<DType> precisions_of(const Device& device) {
  if (device.supports(DType::bf16)) return {DType::f32, DType::bf16};
  return {DType::f32};
}

}  // namespace pmc::test
