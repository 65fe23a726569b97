#include "pmc/engine/backends/host_device.hpp"
#include "pmc/engine/threads.hpp"
#include "pmc/kernels/cpu/cpu.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

class CpuDevice final : public HostDevice {
 public:
  explicit CpuDevice(int threads) : team_(threads) {}

  std::string description() const override {
    return formatted("CPU ({}, {} thread{})", kernels::cpu::instruction_set(), team_.size(),
                     team_.size() == 1 ? "" : "s");
  }
  bool supports(DType compute) const override { return compute == DType::f32; }
  int threads() const override { return team_.size(); }
  kernels::Routine choose(const kernels::Kernel& kernel) override { return kernels::cpu::choose(kernel, team_); }

 private:
  kernels::cpu::Team team_;
};

}  // namespace

std::unique_ptr<Device> make_cpu_device(int threads) {
  return std::make_unique<CpuDevice>(threads > 0 ? threads : default_threads());
}

}  // namespace pmc
