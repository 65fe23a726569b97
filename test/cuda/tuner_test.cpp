#include <filesystem>
#include <set>

#include "pmc/engine/device.hpp"
#include "pmc/engine/file.hpp"
#include "pmc/kernels/cuda/product_routines.hpp"
#include "pmc/kernels/cuda/trial.hpp"
#include "pmc/test/cuda/altered_machine.hpp"
#include "pmc/test/ops/checks.hpp"
#include "pmc/test/support/catch.hpp"
#include "pmc/test/support/scratch.hpp"

namespace pmc::test {
namespace {

namespace cuda = kernels::cuda;

struct LibrariesOnly : AlteredMachine {
  LibrariesOnly() { switch_off("products,cache"); }
};

/// Every lever on, with a cache folder of its own, and the warnings of the devices that it opens.
struct Tuning : AlteredMachine {
  Tuning() {
    switch_off("");
    setenv("XDG_CACHE_HOME", (folder / "cache").c_str(), 1);
  }

  std::unique_ptr<Device> open() {
    return make_cuda_device(0, {.warn = [this](const std::string& warning) { said += warning + "\n"; }});
  }

  Scratch folder;
  std::string said;
};

kernels::Conv convolution(DType dtype, int taps = 3) {
  const View map{.n = 1, .h = 4, .w = 4, .c = 8, .stride = 8, .dtype = dtype};
  return {.x = map,
          .filter = {.n = 8, .h = taps, .w = taps, .c = 8, .stride = 8, .dtype = dtype},
          .y = map,
          .geometry = {.pad_h = taps / 2, .pad_w = taps / 2}};
}

std::string chosen(const kernels::Kernel& kernel) { return make_cuda_device()->choose(kernel).name; }

}  // namespace

TEST_CASE_METHOD(LibrariesOnly, "the tuner takes the fastest engine that is exact and works", "[tuner]") {
  machine.engines = {
      {.numerical_notes = {CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC}, .microseconds = 1},
      {.behavior_notes = {CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION}, .microseconds = 1},
      {.microseconds = 1, .workspace_bytes = std::int64_t{1} << 30U},
      {.microseconds = 1, .finalizes = false},
      {.microseconds = 1, .runs = false},
      {.microseconds = 30},
      {.numerical_notes = {CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP}, .microseconds = 20},
      {.numerical_notes = {CUDNN_NUMERICAL_NOTE_TENSOR_CORE}, .microseconds = 10},
      {.microseconds = 90},
  };
  CHECK_THAT(chosen(convolution(DType::bf16)), says("engine 7 "));
  CHECK_THAT(chosen(convolution(DType::f32)), says("engine 6 "));  // On tensor cores, float32 would be TF32.
}

TEST_CASE_METHOD(LibrariesOnly, "cuBLAS competes with cuDNN for a matrix product", "[tuner]") {
  machine.engines = {{.microseconds = 100}};
  CHECK_THAT(chosen(convolution(DType::bf16, 1)), says("cublas"));
  machine.engines = {{.microseconds = 1}};
  CHECK_THAT(chosen(convolution(DType::bf16, 1)), says("cudnn"));
}

TEST_CASE_METHOD(LibrariesOnly, "the tuner falls back, and names a shape that has no plan", "[tuner]") {
  machine.engines = {{.finalizes = false}, {.heuristic = CUDNN_HEUR_MODE_FALLBACK}};
  CHECK_THAT(chosen(convolution(DType::f32)), says("engine 1 "));
  machine.engines = {{.runs = false}};
  CHECK_THROWS_WITH(chosen(convolution(DType::f32)), says("no plan runs for conv fp32") && says("8x3x3x8"));
  machine.engines = {};
  CHECK_THROWS_WITH(chosen(convolution(DType::f32)), says("no deterministic plan for conv fp32"));
}

TEST_CASE_METHOD(LibrariesOnly, "in float32 the fallback's engines compete with what TF32 leaves", "[tuner]") {
  machine.engines = {{.microseconds = 100}, {.microseconds = 10, .heuristic = CUDNN_HEUR_MODE_FALLBACK}};
  CHECK_THAT(chosen(convolution(DType::f32)), says("engine 1 fallback"));
}

TEST_CASE("a timing gives each call filters of its own, and the same maps", "[tuner]") {
  std::set<void*> filters, maps;
  const kernels::Routine spy{.bind = [&](const kernels::Kernel& bound, std::byte* /*workspace*/) {
    filters.insert(std::get<kernels::Conv>(bound).filter.data);
    maps.insert(std::get<kernels::Conv>(bound).x.data);
    return cuda::in_sequence({});
  }};
  const auto stream = cuda::make_stream();
  cuda::Trial(convolution(DType::bf16), 0, false, stream.get()).microseconds(spy, {});
  CHECK(filters.size() == 4);
  CHECK(maps.size() == 1);
}

TEST_CASE_METHOD(LibrariesOnly, "kept choices hold on the same card, and only there", "[tuner]") {
  const kernels::Kernel kernel = convolution(DType::bf16);
  machine.engines = {{.microseconds = 1}, {.microseconds = 2}};
  const auto first = make_cuda_device();
  first->choose(kernel);
  machine.launches = 0;
  first->choose(kernel);
  CHECK(machine.launches == 0);

  machine.engines[0].microseconds = 3;
  const auto resumed = [&] {
    const auto device = make_cuda_device();
    device->adopt(first->choices());
    return device->choose(kernel).name;
  };
  CHECK_THAT(resumed(), says("engine 0 "));
  // Two fills, the standard, two runs to be checked, and three comparisons. Timing takes 9 more for each engine.
  CHECK(machine.launches == 8);
  machine.card.multiProcessorCount = 114;
  CHECK_THAT(resumed(), says("engine 1 "));
}

TEST_CASE_METHOD(Tuning, "our convolution competes with cuDNN's, and is rejected aloud where it disagrees", "[tuner]") {
  const kernels::Kernel kernel = convolution(DType::bf16);
  switch_off("cache");
  CHECK_THAT(open()->choose(kernel).name, says("mma"));
  machine.engines = {{.microseconds = 1}};
  CHECK_THAT(open()->choose(kernel).name, says("cudnn"));
  CHECK(said.empty());

  machine.engines = {{.microseconds = 100}};
  const Choices earlier = [&] {
    const auto device = open();
    device->choose(kernel);
    return device->choices();
  }();
  machine.tensor_core_gain = 1.03F;
  switch_off(GENERATE("cache", "cache,timing"));
  const auto device = open();
  if (GENERATE(false, true)) device->adopt(earlier);
  CHECK_THAT(device->choose(kernel).name, says("cudnn"));
  CHECK_THAT(said, says("Rejected mma 32x64 split 1 for conv bf16") && says("against cudnn") && says("relative error"));
}

TEST_CASE_METHOD(Tuning, "blocks pass the tuner's checks, and are still right on a card whose products are wrong",
                 "[tuner]") {
  switch_off("timing");
  const bool faulty = GENERATE(false, true);
  machine.tensor_core_gain = faulty ? NAN : 1;
  const auto device = open();
  for (const OpCase& op_case : op_cases()) {
    if (op_case.name.starts_with("msrb") || op_case.name.starts_with("carb") || op_case.name.starts_with("injected"))
      check_against_reference(*device, DType::bf16, op_case);
  }
  CHECK(said.empty() == !faulty);
}

TEST_CASE_METHOD(AlteredMachine, "no block shape has a bank conflict in its main loop, in any direction",
                 "[products]") {
  const kernels::Conv op = convolution(DType::bf16);
  const auto stream = cuda::make_stream();
  for (const kernels::Kernel& kernel :
       std::vector<kernels::Kernel>{op, kernels::ConvDataGradient{op.y, op.filter, op.x, op.geometry},
                                    kernels::ConvWeightGradient{op.x, op.y, op.filter, op.geometry}}) {
    for (const kernels::Routine& routine : cuda::product_routines(kernel, 1)) {
      INFO(kernels::name_of(kernel) << ", " << routine.name);
      machine.bank_conflicts = machine.tensor_core_products = 0;
      cuda::Trial(kernel, routine.workspace_bytes, false, stream.get()).run_once(routine);
      CHECK(machine.tensor_core_products > 0);
      CHECK(machine.bank_conflicts == 0);
    }
  }
}

TEST_CASE("a trial finds each kind of fault", "[tuner]") {
  kernels::Conv kernel = convolution(DType::bf16);
  kernel.y.stride = 16;
  const auto stream = cuda::make_stream();
  const kernels::Routine right = cuda::product_routines(kernel, 1).front();
  const cuda::Trial trial(kernel, right.workspace_bytes, true, stream.get());
  const cuda::Trial::Outcome expected = trial.outcome(right);
  const auto fault_of = [&](const std::function<void(std::uint16_t* y, std::uint16_t* x)>& spoil) {
    kernels::Routine wrong = right;
    wrong.bind = [&](const kernels::Kernel& bound, std::byte* workspace) {
      const auto& op = std::get<kernels::Conv>(bound);
      const auto then = [&spoil, op](void* queue) {
        emulator::enqueue(static_cast<cudaStream_t>(queue),
                          [&spoil, op] { spoil(op.y.at<std::uint16_t>(0), op.x.at<std::uint16_t>(0)); });
      };
      return cuda::in_sequence({right.bind(bound, workspace), then});
    };
    return trial.fault(wrong, expected);
  };
  CHECK(fault_of([](auto*, auto*) {}).empty());
  CHECK_THAT(fault_of([](auto* y, auto*) { y[17] = 0xffff; }), says("not finite"));
  CHECK_THAT(fault_of([](auto* y, auto*) { y[17] = to_bf16(from_bf16(y[17]) + 0.5F); }), says("result 0 has"));
  CHECK_THAT(fault_of([run = 0](auto* y, auto*) mutable { y[0] ^= run++; }), says("other bits"));
  for (const int outside : {-1, 8, 256})
    CHECK_THAT(fault_of([=](auto* y, auto*) { y[outside] = 0; }), says("outside its results"));
  CHECK_THAT(fault_of([](auto*, auto* x) { x[0] = 0; }), says("outside its results"));
}

TEST_CASE_METHOD(Tuning, "choices are kept on disk for their card, and a damaged file is replaced", "[tuner]") {
  const auto launches_to_start = [&] {
    machine.launches = 0;
    const auto device = open();
    device->choose(convolution(DType::bf16));  // The program need not get as far as a graph.
    return machine.launches;
  };
  CHECK(launches_to_start() > 0);
  CHECK(launches_to_start() == 0);
  write_file(std::filesystem::directory_iterator(folder / "cache" / "pmc")->path(), "{\"plat");
  CHECK(launches_to_start() > 0);
  CHECK(launches_to_start() == 0);
  machine.card.multiProcessorCount = 114;
  CHECK(launches_to_start() > 0);
  switch_off("cache");
  CHECK(launches_to_start() > 0);
  CHECK(said.empty());

  switch_off("");
  write_file(folder / "file", "");
  setenv("XDG_CACHE_HOME", (folder / "file").c_str(), 1);
  CHECK(launches_to_start() > 0);
  CHECK_THAT(said, says("choices are not kept"));
}

}  // namespace pmc::test
