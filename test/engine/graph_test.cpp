#include <algorithm>
#include <numeric>

#include "pmc/engine/adam.hpp"
#include "pmc/engine/autograd.hpp"
#include "pmc/engine/device_choice.hpp"
#include "pmc/engine/ops.hpp"
#include "pmc/engine/parameter_store.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/test/support/catch.hpp"

namespace pmc::test {
namespace {

Parameter matrix(const std::string& name, int rows, int columns) {
  return {.name = name, .kind = Parameter::Kind::matrix, .rows = rows, .columns = columns, .deviation = 0.1F};
}

template <class Op>
auto count_of(const Plan& plan) {
  return std::ranges::count_if(plan.launches,
                               [](const Launch& launch) { return std::holds_alternative<Op>(launch.kernel); });
}

}  // namespace

TEST_CASE("an op refuses shapes that do not fit, and names itself and them") {
  Graph graph(DType::f32);
  const Tensor a = graph.input("a", {1, 4, 4, 3}, DType::f32), b = graph.input("b", {1, 4, 5, 3}, DType::f32);
  CHECK_THROWS_WITH(a + b, says("[1, 4, 4, 3]") && says("[1, 4, 5, 3]"));
  CHECK_THROWS_WITH(conv(a, graph.parameter(matrix("w", 2, 7))), says("conv") && says("[1, 4, 4, 3]"));
  CHECK_THROWS_WITH(concat_channels({a, b}), says("concat"));
  CHECK_THROWS_WITH(slice_batch(a, 1, 1), says("slice"));
  CHECK_THROWS_WITH(gradients({a}, {a}), says("loss op"));
}

TEST_CASE("absent tensors, those of another graph and bytes are refused") {
  Graph graph(DType::f32), other(DType::f32);
  const Shape shape{1, 1, 1, 8};
  const Tensor x = graph.input("x", shape, DType::f32), foreign = other.input("x", shape, DType::f32);
  const Tensor bytes = graph.input("bytes", shape, DType::u8), weight = graph.parameter(matrix("w", 8, 8));
  const Tensor loss = squared_loss(x, 0);
  CHECK_THROWS_WITH(output("gradient", gradients({loss}, {weight}).front()), says("absent"));
  CHECK_THROWS_WITH(x + Tensor(), says("absent"));
  CHECK_THROWS_WITH(x + foreign, says("one graph"));
  CHECK_THROWS_WITH(add_bias(x, foreign), says("one graph"));
  CHECK_THROWS_WITH(concat_batch({x, foreign}), says("one graph"));
  CHECK_THROWS_WITH(assign(graph.state("state", shape), foreign), says("one graph"));
  CHECK_THROWS_WITH(gradients({loss}, {foreign}), says("one graph"));
  CHECK_THROWS_WITH(bytes + bytes, says("compute type"));
  CHECK_THROWS_WITH(concat_batch({bytes, bytes}), says("bytes"));
  CHECK_THROWS_WITH(adam_update(weight, weight, loss), says("adam_input"));
  CHECK_THROWS_WITH(channel_attention(x, {weight, x, weight, x}, Activation::leaky_relu(-1)), says("slope"));
}

TEST_CASE("a parameter needs a name of its own, and only a filter has taps") {
  Graph graph(GENERATE(DType::f32, DType::bf16));
  graph.input("x", {.channels = 8}, graph.compute());
  graph.parameter(matrix("w", 8, 8));
  CHECK_THROWS_WITH(graph.parameter(matrix("x", 8, 8)), says("already has a tensor named x"));
  CHECK_THROWS_WITH(graph.state("w", {.channels = 8}), says("already has a tensor named w"));
  CHECK_THROWS_WITH(graph.parameter({"m", Parameter::Kind::matrix, 8, 8, 3, 3}), says("must be a filter"));
}

TEST_CASE("a gradient that cannot be formed is refused, and never left short") {
  Graph graph(DType::f32);
  const Tensor x = graph.input("x", {1, 2, 2, 1}, DType::f32), y = graph.input("y", x.shape(), DType::f32);
  const Tensor loss = kl_loss(x, y);
  CHECK_THROWS_WITH(gradients({squared_loss(loss, 0)}, {x}), says("from a loss has no gradient"));
  for (const Tensor& slope : gradients({loss}, {x, y})) {
    CHECK_THROWS_WITH(gradients({squared_loss(slope, 0)}, {x, y}), says("has no gradient"));
  }
  CHECK_THROWS_WITH(gradients({squared_loss(apply_mask(x, y), 0)}, {y}), says("a mask has no gradient"));
  // What made the target needs none.
  const Tensor mask = box_mask(bounding_boxes(x, 2), 2);
  CHECK(gradients({squared_loss(mask, 0)}, {mask}).front());
}

TEST_CASE("a weight's gradient may be a slice of a wider tensor's channels") {
  const auto device = make_cpu_device(1);
  Graph graph(DType::f32);
  const Tensor x = graph.input("x", {8, 1, 1, 8}, DType::f32), weight = graph.parameter(matrix("w", 8, 8));
  std::vector<float> counting(64);
  std::iota(counting.begin(), counting.end(), 1.0F);

  SECTION("read by Adam") {
    const Tensor loss = squared_loss(concat_channels({x, weight}), 0, 64);  // Its gradient is its operand.
    adam_update(weight, gradients({loss}, {weight}).front(), adam_input(graph, "pace"));
    const ParameterStore weights(*device, graph, [&](ParameterStore& store) { store.set("w", counting); });
    Executable step(*device, compile(graph, *device), weights.bindings());
    step.set_input("pace", adam_coefficients({.beta1 = 0}, 0.1, 1));
    step.run();
    CHECK(weights.get("w", Slot::mean) == counting);
  }
  SECTION("written by a convolution") {
    const Tensor gradient = gradients({squared_loss(conv(x, weight), 1)}, {weight}).front();
    const auto values_of = [&](Tensor result) {
      Graph copy = graph;
      output("result", Tensor(copy, result.id()));
      const ParameterStore weights(*device, copy);
      Executable step(*device, compile(copy, *device), weights.bindings());
      step.set_input("x", counting);
      step.run();
      return step.read("result");
    };
    const std::vector<float> alone = values_of(gradient);
    CHECK(alone.back() < 0);
    CHECK(values_of(slice(concat_channels({x, gradient}), {0, 8, 8, 8})) == alone);
  }
}

TEST_CASE("Adam fits a linear map") {
  Graph graph(DType::f32);
  const Tensor x = graph.input("x", {3, 1, 1, 2}, DType::f32), y = graph.input("y", {3, 1, 1, 1}, DType::f32);
  const Tensor weight = graph.parameter(matrix("w", 1, 2));
  const Tensor loss = squared_loss(conv(x, weight) + y, 0);
  adam_update(weight, gradients({loss}, {weight}).front(), adam_input(graph, "pace"));

  const auto device = make_cpu_device(1);
  const ParameterStore weights(*device, graph, [](ParameterStore& store) { store.initialize(0); });
  Executable fit(*device, compile(graph, *device), weights.bindings());
  fit.set_input("x", std::vector<float>{1, 0, 0, 1, 1, 1});
  fit.set_input("y", std::vector<float>{-2, 3, 1});
  for (int step = 1; step <= 500; ++step) {
    fit.set_input("pace", adam_coefficients({}, 0.1, step));
    fit.run();
  }
  CHECK(weights.get("w")[0] == Approx(2).margin(1e-3));
  CHECK(weights.get("w")[1] == Approx(-3).margin(1e-3));
  CHECK_THROWS_WITH(fit.set_input("x", std::vector<float>{1}), says("x is [3, 1, 1, 2], but 1 values"));
  CHECK_THROWS_WITH(Executable(*device, compile(graph, *device)), says("must be bound"));
}

TEST_CASE("a frozen layer costs no weight gradient, and repeated or unused work is dropped") {
  Graph graph(DType::f32);
  const Tensor x = graph.input("x", {1, 1, 1, 8}, DType::f32);
  const Tensor trained = graph.parameter(matrix("trained", 8, 8)), frozen = graph.parameter(matrix("frozen", 8, 8));
  conv(x, frozen);
  const Tensor loss = squared_loss(conv(conv(x, trained) + conv(x, trained), frozen), 1);
  output("gradient", gradients({loss}, {trained}).front());
  const Plan plan = compile(graph, *make_reference_device());
  CHECK(count_of<kernels::Conv>(plan) == 2);
  CHECK(count_of<kernels::ConvDataGradient>(plan) == 1);
  CHECK(count_of<kernels::ConvWeightGradient>(plan) == 1);
}

TEST_CASE("weights keep their values through padding, and start from one stream of normals") {
  // An odd count in a row, more rows than are drawn at once, more columns than a block, and gaps among both.
  const Parameter filter{"f", Parameter::Kind::filter, Channels(3) + 16, Channels(5) + 130, 3, 3, 0.5F};
  Graph graph(DType::f32);
  graph.parameter(filter);
  std::vector<float> expected(filter.count());
  Random(7, "f").fill_normal(expected, filter.deviation);
  const auto device = make_cpu_device(1);
  ParameterStore drawn(*device, graph), given(*device, graph), copied(*device, graph);
  drawn.initialize(7);
  given.set("f", expected);
  copied.copy("f", given, Slot::master);
  for (const ParameterStore* store : {&drawn, &given, &copied}) CHECK(store->get("f") == expected);
  // Row 3, column 5 and tap 2 lie past the padding of the first parts.
  CHECK(given.stored("f", Slot::master)[(8 * 9 + 2) * 144 + 8] == expected[(3 * 135 + 5) * 9 + 2]);
}

TEST_CASE("hashing side by side gives the same hashes") {
  std::string text(100, ' ');
  std::iota(text.begin(), text.end(), '\0');
  std::vector<std::string_view> inputs;
  for (const int size : {17, 0, 64, 8, 3, 90}) inputs.push_back(std::string_view(text).substr(inputs.size(), size));
  const std::vector<std::uint64_t> hashes = stable_hashes(inputs);
  REQUIRE(hashes.size() == inputs.size());
  for (std::size_t index = 0; index < inputs.size(); ++index) CHECK(hashes[index] == stable_hash(inputs[index]));
}

TEST_CASE("the device is the one asked for, or an error") {
  const ChosenDevice cpu = choose_device({.device = "cpu", .threads = 3});
  CHECK(cpu.compute == DType::f32);
  CHECK_THAT(cpu.account, says("CPU") && says("3 threads"));
  CHECK_THAT(choose_device({}).account, says("GPU") || says("CUDA"));
  CHECK_THROWS_WITH(choose_device({.device = "cpu", .precision = DType::bf16}), says("cannot compute in bf16"));
  CHECK_THROWS(choose_device({.device = "cuda:999"}));
  for (const char* name : {"gpu", "cuda:", "cuda:-1", "cuda:1x"}) {
    CHECK_THROWS_WITH(choose_device({.device = name}), says("choose auto, cpu, cuda or cuda:N"));
  }
}

}  // namespace pmc::test
