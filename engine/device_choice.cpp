#include "pmc/engine/device_choice.hpp"

#include <charconv>

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

int cuda_index(std::string_view name) {
  constexpr std::string_view kPrefix = "cuda:";
  if (name.starts_with(kPrefix)) {
    int index = 0;
    const char* const end = name.data() + name.size();
    const auto [stop, fault] = std::from_chars(name.data() + kPrefix.size(), end, index);
    if (fault == std::errc() && stop == end && index >= 0) return index;
  }
  throw Error(formatted("there is no device \"{}\"; choose auto, cpu, cuda or cuda:N", name));
}

/// A scheduler may show each process only its own card, as card 0.
std::unique_ptr<Device> open_card(int preferred, const CudaOptions& options) {
  try {
    return make_cuda_device(preferred, options);
  } catch (const Error&) {
    if (preferred == 0) throw;
    return make_cuda_device(0, options);
  }
}

}  // namespace

ChosenDevice choose_device(const DeviceRequest& request) {
  ChosenDevice chosen;
  std::string reason;
  if (request.device == "auto") {
    try {
      chosen.device = open_card(request.preferred_card, request.cuda);
      reason = " (a GPU comes before the CPU)";
    } catch (const Error& fault) {
      // The cause is the first sentence. The rest tells those who asked for CUDA what to do.
      const std::string_view message = fault.what();
      reason = formatted(" ({})", message.substr(0, message.find(". ")));
    }
  } else if (request.device == "cuda") {
    chosen.device = open_card(request.preferred_card, request.cuda);
  } else if (request.device != "cpu") {
    chosen.device = make_cuda_device(cuda_index(request.device), request.cuda);
  }
  if (!chosen.device) chosen.device = make_cpu_device(request.threads);

  const Device& device = *chosen.device;
  chosen.compute = request.precision.value_or(device.supports(DType::bf16) ? DType::bf16 : DType::f32);
  if (!device.supports(chosen.compute)) {
    throw Error(formatted("{} cannot compute in {}; use fp32", device.description(), name_of(chosen.compute)));
  }
  chosen.account = formatted("Using {} in {}{}", device.description(), name_of(chosen.compute), reason);
  return chosen;
}

}  // namespace pmc
