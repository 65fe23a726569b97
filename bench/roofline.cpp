#include "pmc/bench/roofline.hpp"

#include <algorithm>

#include "pmc/bench/launches.hpp"
#include "pmc/engine/ops.hpp"
#include "pmc/engine/parameter_store.hpp"

namespace pmc::bench {
namespace {

/// Work a millisecond, of the one launch that `build` adds to an input of this shape.
kernels::Work rate_of(Device& device, DType compute, const Shape& shape, const std::function<Tensor(Tensor)>& build) {
  Graph graph(compute);
  // The temporary in front is written by a first run, so that its pages are real.
  const Tensor x = activate(graph.input("x", shape, compute), Activation::tanh());
  output("sum", mean_over_pixels(build(x)));
  const ParameterStore weights(device, graph, [](ParameterStore& store) { store.initialize(0); });
  const Plan plan = compile(graph, device, {.fuse = false});
  Executable executable(device, plan, weights.bindings());
  std::ranges::fill(executable.input_bytes("x"), std::byte{0x3c});  // A small positive number, in either type.
  executable.run();
  const double ms = chain_ms(device, 3, {executable.tasks().at(1)});
  const kernels::Work work = kernels::work_of(plan.launches.at(1).kernel);
  return {work.flops / ms, work.bytes / ms};
}

}  // namespace

Roofline Roofline::measure(Device& device, DType compute) {
  const auto copy = [](Tensor x) { return x.graph().add(kernels::Copy{.x = x, .y = x.graph().like(x)}); };
  const auto product_rate = [&](int side) {
    const Parameter matrix{.name = "matrix", .rows = side, .columns = side, .deviation = 0.01F};
    const auto multiply = [&](Tensor x) { return conv(x, x.graph().parameter(matrix)); };
    return rate_of(device, compute, {1, 64, side / 32, side}, multiply).flops;
  };
  // A device under one GFLOP/s, such as an emulator, would take hours over the large ones.
  if (const double slow = product_rate(64); slow < 1e6)
    return {slow, rate_of(device, compute, {1, 8, 8, 256}, copy).bytes};
  return {product_rate(device.is_host() ? 1024 : 4096), rate_of(device, compute, {1, 512, 512, 256}, copy).bytes};
}

double Roofline::floor_ms(const kernels::Work& work) const {
  return std::max(work.flops / flops_per_ms, work.bytes / bytes_per_ms);
}

}  // namespace pmc::bench
