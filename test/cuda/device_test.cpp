// The device's own logic, on machines that the emulator can be made to look like.

#include <algorithm>
#include <set>

#include "pmc/engine/device_choice.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/test/cuda/altered_machine.hpp"
#include "pmc/test/support/catch.hpp"
#include "pmc/train/step.hpp"

namespace pmc::test {

TEST_CASE_METHOD(AlteredMachine, "a card that cannot be used is refused with the cause", "[device]") {
  SECTION("no driver") {
    machine.driver_version = 0;
    CHECK_THROWS_WITH(make_cuda_device(), says("no GPU: there is no NVIDIA driver"));
  }
  SECTION("no card") {
    machine.cards = 0;
    CHECK_THROWS_WITH(make_cuda_device(), says("no GPU: the NVIDIA driver shows no card"));
  }
  SECTION("an old driver") {
    machine.driver_version = 12040;
    CHECK_THROWS_WITH(make_cuda_device(), says("too old: it supports CUDA 12.4, and this build needs CUDA 13"));
  }
  SECTION("a card that the build left out") {
    machine.has_kernels = false;
    CHECK_THROWS_WITH(make_cuda_device(), says("no kernels for cuda:0") && says("-DCMAKE_CUDA_ARCHITECTURES=90"));
  }
  SECTION("a number past the last card") {
    machine.cards = 2;
    CHECK_THAT(make_cuda_device(1)->description(), says("cuda:1"));
    CHECK_THROWS_WITH(make_cuda_device(2), says("there is no GPU cuda:2: the driver shows 2"));
  }
}

TEST_CASE_METHOD(AlteredMachine, "the default is bf16 on the card, fp32 before Ampere, and then the CPU", "[device]") {
  CHECK(choose_device({}).compute == DType::bf16);
  machine.built_for = 75;  // Whatever the card is.
  CHECK_THAT(choose_device({}).account, says("cuda:0") && says("in fp32"));
  CHECK_THROWS_WITH(choose_device({.precision = DType::bf16}), says("cannot compute in bf16"));
  machine.driver_version = 12040;
  CHECK_THAT(choose_device({}).account, says("CPU") && says("driver is too old"));
}

TEST_CASE_METHOD(AlteredMachine, "a card is offered only what its code was built with", "[device]") {
  const auto [architecture, wgmma] = GENERATE(table<int, bool>({{80, false}, {90, false}, {90, true}}));
  machine.built_for = architecture, machine.has_wgmma = wgmma;
  const View map{.n = 1, .h = 16, .w = 16, .c = 8, .stride = 8, .dtype = DType::bf16};
  View filter = map;
  filter.n = 8, filter.h = filter.w = 1;
  const auto device = make_cuda_device();
  const auto is_wgmma = [](const kernels::Routine& routine) { return routine.name.starts_with("wgmma"); };
  CHECK(std::ranges::any_of(device->candidates(kernels::Conv{map, filter, map}), is_wgmma) == wgmma);

  machine.early_launches = 0;
  const Step step(*device, {.config = {.sizes = {16}, .width = 8, .max_width = 8}}, [](ParameterStore& /*weights*/) {});
  CHECK((machine.early_launches > 0) == (architecture >= 90));
}

TEST_CASE_METHOD(AlteredMachine, "memory starts as zeros, is counted, and runs out with a message", "[device]") {
  machine.memory_bytes = 3 << 20;
  const auto device = make_cuda_device();
  Buffer buffer = device->allocate(2 << 20);
  std::vector bytes(2 << 20, std::byte{1});
  device->download(bytes, buffer.get());
  CHECK(std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes));
  CHECK_THROWS_WITH(device->allocate(2 << 20), says("out of GPU memory: cannot allocate 2 MiB"));
  buffer = nullptr;
  CHECK(device->peak_bytes() == 2 << 20);
}

TEST_CASE("an upload's source may be reused at once, however far the host runs ahead", "[device]") {
  constexpr std::size_t kUploads = 12, kBytes = (2 << 20) + 13;
  const auto device = make_cuda_device();
  const Buffer buffer = device->allocate(kUploads * kBytes);
  std::vector<std::byte> bytes;
  for (std::size_t i = 0; i < kUploads; ++i) {
    bytes.assign(kBytes, static_cast<std::byte>(i + 1));
    device->upload(buffer.get() + i * kBytes, bytes);
  }
  for (std::size_t i = 0; i < kUploads; ++i) {
    device->download(bytes, buffer.get() + i * kBytes);
    CHECK((bytes == std::vector(kBytes, static_cast<std::byte>(i + 1))));
  }
}

TEST_CASE("a program keeps its tasks' dependencies, and leaves the others free to overlap", "[device]") {
  constexpr int kTasks = 300;
  Random random(1, "tasks");
  std::vector<int> order;
  std::vector<Task> tasks;
  for (int i = 0; i < kTasks; ++i) {
    std::set<int> after;
    for (auto count = i > 0 ? random.below(3) : 0; count > 0; --count) after.insert(static_cast<int>(random.below(i)));
    const auto call = [&order, i](void* stream) {
      emulator::enqueue(static_cast<cudaStream_t>(stream), [&order, i] { order.push_back(i); });
    };
    tasks.push_back({"task", call, {after.begin(), after.end()}});
  }
  const auto device = make_cuda_device();
  const auto program = device->record(tasks);
  device->synchronize();
  CHECK(order.empty());
  for (int run = 0; run < 20; ++run) {
    order.clear();
    program();
    device->synchronize();
    REQUIRE(order.size() == kTasks);
    CHECK_FALSE(std::ranges::is_sorted(order));
    std::set<int> done;
    for (const int task : order) {
      if (!std::ranges::includes(done, tasks[task].after)) FAIL("task " << task << " ran too early");
      done.insert(task);
    }
  }
}

TEST_CASE("a launch that fails is named, and the device can go on", "[device]") {
  const auto device = make_cuda_device();
  const auto refuse = [](void* /*stream*/) { throw Error("refused"); };
  CHECK_THROWS_WITH(device->record({{"g1.down.0", refuse, {}}}), "g1.down.0: refused");
  CHECK_NOTHROW(device->record({{"nothing", [](void* /*stream*/) {}, {}}})());
}

TEST_CASE_METHOD(AlteredMachine, "a launch is captured inside a range with its layer's name", "[device]") {
  std::vector<std::string> open;
  make_cuda_device()->record({{"g1.down.0", [&](void* /*stream*/) { open = machine.ranges; }, {}}});
  CHECK(open == std::vector<std::string>{"g1.down.0"});
  CHECK(machine.ranges.empty());
}

TEST_CASE_METHOD(AlteredMachine, "a step runs as many launches as the plan for a modelled card counts", "[device]") {
  const std::string lever = GENERATE("", "products");
  switch_off("timing,checking," + lever);
  const StepOptions options{.config = {.sizes = {32}, .width = 8, .max_width = 8}, .compute = DType::bf16};
  const auto device = make_cuda_device();
  Step step(*device, options, [](ParameterStore& /*weights*/) {});
  device->synchronize();
  machine.launches = machine.bank_conflicts = machine.tensor_core_products = 0;
  step.run({}, {});
  CHECK(machine.launches == 0);  // The host has not waited.
  device->synchronize();
  CHECK(machine.launches == step.plan().launch_count());
  CHECK(machine.launches == compile(StepGraph(options).graph, *make_modelled_cuda_device()).launch_count());
  CHECK((machine.tensor_core_products > 0) == lever.empty());
  CHECK(machine.bank_conflicts == 0);
}

TEST_CASE_METHOD(AlteredMachine, "each lever saves launches, and an unknown one is refused", "[device]") {
  const auto launches_without = [](const std::string& lever) {
    switch_off(lever);
    return compile(StepGraph({.compute = DType::bf16}).graph, *make_modelled_cuda_device()).launch_count();
  };
  const int all_on = launches_without("");
  for (const char* lever : {"products", "injection", "sums", "followers", "side-by-side", "updates"})
    CHECK(launches_without(lever) > all_on);
  switch_off("sums, folowers");
  CHECK_THROWS_WITH(make_cuda_device(), says("no lever \"folowers\"") && says("followers"));
}

}  // namespace pmc::test
