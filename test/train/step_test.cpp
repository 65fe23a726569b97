#include "pmc/train/step.hpp"

#include <algorithm>
#include <numeric>

#include "pmc/bench/synthetic.hpp"
#include "pmc/engine/backends/host_device.hpp"
#include "pmc/test/ops/checks.hpp"
#include "pmc/test/support/catch.hpp"
#include "pmc/train/sample/painter.hpp"
#include "pmc/train/settings.hpp"
#include "pmc/train/weight_average.hpp"

namespace pmc::test {
namespace {

/// The CPU, running the tasks of a plan that was made for a GPU in a new random order each time.
class ShufflingDevice final : public HostDevice {
 public:
  std::string description() const override { return "shuffling"; }
  bool supports(DType compute) const override { return cpu_->supports(compute); }
  bool overlaps_tasks() const override { return true; }
  kernels::Routine choose(const kernels::Kernel& kernel) override { return cpu_->choose(kernel); }
  Buffer allocate(std::size_t bytes) override { return by_size_[bytes] = HostDevice::allocate(bytes); }

  std::function<void()> record(std::vector<Task> tasks) override {
    return [this, tasks = std::move(tasks)] {
      // Finishing a random task's ancestors first pulls it as far forward as the dependencies allow.
      std::vector<bool> done(tasks.size());
      const std::function<void(std::vector<int>)> run = [&](std::vector<int> indices) {
        random_.shuffle(std::span(indices));
        for (const int index : indices) {
          if (done[index]) continue;
          run(tasks[index].after);
          tasks[index].call(nullptr);
          done[index] = true;
        }
      };
      std::vector<int> all(tasks.size());
      std::iota(all.begin(), all.end(), 0);
      run(all);
    };
  }

  void fill_with_nan(const Plan& plan) {
    std::fill_n(by_size_.at(plan.arena_bytes).get(), plan.arena_bytes, std::byte{0xff});
  }

 private:
  std::unique_ptr<Device> cpu_ = make_cpu_device(1);
  std::map<std::size_t, Buffer> by_size_;
  Random random_{0, "order"};
};

StepOptions tiny(Phase phase) {
  return {.config = {.sizes = {16, 32, 64}, .width = 6, .max_width = 12, .latent_dim = 3}, .phase = phase, .batch = 2};
}

StepOptions tiny_recipe(Phase phase) {
  StepOptions options = tiny(phase);
  options.config =
      resolve_settings({.assignments = {"sizes=[16,32,64]", "width=6", "max_width=12", "latent_dim=3"}}).config;
  return options;
}

StepOptions tiny_baseline(System system) {
  return {.config = {.system = system, .sizes = {64}, .width = 3, .max_width = 6, .lambda_vgg = 0}, .batch = 2};
}

/// The losses and Adam's first moments after some steps: the moments show every gradient.
std::vector<double> outcome(Device& device, const StepOptions& options, int steps,
                            const std::function<void(const Plan&)>& before_each = {}) {
  Step step(device, options, [](ParameterStore& weights) { weights.initialize(1); });
  Random random(0, "crops");
  for (int k = 1; k <= steps; ++k) {
    for (int i = 0; i < options.batch; ++i) {
      std::ranges::copy(bench::synthetic_crop(options.config.size(options.phase.stage), random), step.crop(i).begin());
    }
    const int codes = options.batch * options.config.latent_dim;
    step.set_noise(random_code(codes, 0, k, 0), random_code(codes, 0, k, 1));
    if (before_each) before_each(step.plan());
    step.run({1e-3, k}, {1e-4, k});
  }
  std::vector<double> values;
  for (const auto& [name, value] : step.losses()) values.push_back(value);
  for (const auto& [name, parameter] : step.weights().parameters()) {
    if (step.weights().trains(name))
      std::ranges::copy(step.weights().get(name, Slot::mean), std::back_inserter(values));
  }
  return values;
}

/// Ops drawn at random, each on earlier results, so that values are shared, sliced and joined in ways that no layer
/// has.
Tensor random_network(CaseInputs& inputs, std::uint64_t seed) {
  Random random(seed, "network");
  std::vector<Tensor> made{inputs.variable({2, 4, 3, 8})};
  const auto pick = [&] { return made[random.below(made.size())]; };
  const auto project = [&](Tensor x, int kernel) {
    return layers::conv(inputs.scope() / static_cast<int>(made.size()), x,
                        {.outputs = 8, .kernel = kernel, .bias = false});
  };
  for (int op = 0; op < 12; ++op) {
    const Tensor a = made.back(), b = pick();
    const std::vector<std::function<Tensor()>> choices{
        [&] { return a + b; },
        [&] { return activate(a + b, Activation::tanh()); },
        [&] { return b + project(a, 3); },
        [&] { return project(activate(concat_channels({a, b, a}), Activation::tanh()), 1); },
        [&] { return concat_batch({slice_batch(b, 1, 1), slice_batch(a, 0, 1)}) + a; },
        [&] { return slice(concat_channels({b, a}), {0, 2, 8, 8}); },
        [&] { return layers::lrelu(instance_norm(a)) + b; }};
    made.push_back(choices[random.below(choices.size())]());
  }
  return made.back();
}

}  // namespace

TEST_CASE("random graphs have the right gradients, fused or not, and the same bits in any order") {
  ShufflingDevice shuffling;
  const auto in_order = make_cpu_device(1), reference = make_reference_device();
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    const OpCase network{"network " + std::to_string(seed),
                         [seed](CaseInputs& inputs) { return random_network(inputs, seed); }};
    check_finite_differences(network);
    check_fused_against_unfused(*reference, DType::f64, network);
    check_same_bits(shuffling, *in_order, DType::f32, network);
  }
}

TEST_CASE("any order that the dependencies allow gives the same bits, over memory full of NaN") {
  StepOptions options = GENERATE(tiny({1, false}), tiny({2, false}), tiny({3, true}), tiny_recipe({2, true}),
                                 tiny_baseline(System::pix2pixhd), tiny_baseline(System::ps_gan));
  options.compile.fuse = GENERATE(true, false);
  ShufflingDevice shuffling;
  const std::vector<double> shuffled =
      outcome(shuffling, options, 8, [&](const Plan& plan) { shuffling.fill_with_nan(plan); });
  CHECK(relative_error(shuffled, outcome(*make_cpu_device(1), options, 8)) == 0);
}

TEST_CASE("a whole fused step equals the unfused one, in fewer launches") {
  StepOptions fused = GENERATE(tiny({2, true}), tiny_recipe({2, true})), unfused = fused;
  fused.compute = unfused.compute = DType::f64;
  unfused.compile.fuse = false;
  const auto device = make_reference_device();
  int fewer = 0, more = 0;
  const auto found = outcome(*device, fused, 2, [&](const Plan& plan) { fewer = plan.launch_count(); });
  const auto expected = outcome(*device, unfused, 2, [&](const Plan& plan) { more = plan.launch_count(); });
  CHECK(relative_error(found, expected) < 1e-6);
  CHECK(fewer < 0.6 * more);
}

TEST_CASE("the planner reuses memory") {
  const Plan plan = compile(StepGraph(tiny({3, true})).graph, *make_reference_device());
  std::size_t apart = 0;
  for (const Storage& storage : plan.storages) apart += storage.value.role == Role::temporary ? storage.bytes : 0;
  CHECK(plan.arena_bytes < 0.6 * apart);
}

TEST_CASE("on a CPU, a generator's input is made again for the backward pass") {
  const auto conditions = [](bool fuse) {
    const Plan plan = compile(StepGraph(tiny({1, false})).graph, *make_cpu_device(1), {.fuse = fuse});
    return std::ranges::count_if(
        plan.launches, [](const Launch& launch) { return std::holds_alternative<kernels::Condition>(launch.kernel); });
  };
  CHECK(conditions(false) == 1);
  CHECK(conditions(true) > 1);  // Its other results can be made again too.
}

TEST_CASE("a painted image depends on its code, and not on the batch or on what the mask hides") {
  const auto device = make_cpu_device(1);
  const Config config = tiny({}).config;
  const auto painter = [&](int batch) {
    return Painter(*device, config, 1, {.batch = batch}, [](ParameterStore& weights) { weights.initialize(1); });
  };
  Random random(0, "crops");
  const std::vector<CropPixel> crop = bench::synthetic_crop(16, random);
  std::vector<CropPixel> redressed = crop;
  for (CropPixel& pixel : redressed) pixel.red = pixel.is_person() ? 0 : pixel.red;
  const Code code{9, -9, 9}, other{-9, 9, 0};
  const std::vector<PaintJob> jobs{{crop, code}, {crop, other}, {redressed, code}, {crop, code}};

  const std::vector<Image> images = painter(3).paint(jobs);
  REQUIRE(images.size() == 4);
  CHECK(images[0] != images[1]);
  CHECK(images[0] == images[2]);
  CHECK(images[0] == images[3]);
  CHECK_THROWS_WITH(painter(1).paint(std::vector<PaintJob>{{crop, {1}}}), says("from a code of 3"));
}

TEST_CASE("with copy_background, only the person is painted") {
  const auto device = make_cpu_device(1);
  Painter painter(*device, tiny_recipe({}).config, 2, {}, [](ParameterStore& weights) { weights.initialize(1); });
  Random random(0, "crops");
  const std::vector<CropPixel> crop = bench::synthetic_crop(32, random);
  const Image image = painter.paint(std::vector<PaintJob>{{crop, {1, 0, -1}}}).front();
  for (std::size_t i = 0; i < crop.size(); ++i) {
    REQUIRE((image.pixels[i] != Rgb{crop[i].red, crop[i].green, crop[i].blue}) == crop[i].is_person());
  }
}

TEST_CASE("neither baseline sees the person, and PS-GAN alone takes a code") {
  const System system = GENERATE(System::pix2pixhd, System::ps_gan);
  const auto device = make_cpu_device(1);
  Painter painter(*device, tiny_baseline(system).config, 1, {.batch = 3},
                  [](ParameterStore& weights) { weights.initialize(1); });
  Random random(0, "crops");
  const std::vector<CropPixel> crop = bench::synthetic_crop(64, random);
  std::vector<CropPixel> redressed = crop;
  for (CropPixel& pixel : redressed) pixel.red = pixel.is_person() ? 0 : pixel.red;
  const Code code = random_code(16, 0, 0, 0), other = random_code(16, 0, 0, 1);

  const std::vector<Image> images =
      painter.paint(std::vector<PaintJob>{{crop, code}, {crop, other}, {redressed, code}, {crop, code}});
  CHECK((images[0] != images[1]) == (system == System::ps_gan));
  CHECK(images[0] == images[2]);
  CHECK(images[0] == images[3]);
}

TEST_CASE("blend keeps a moving average") {
  check_blend(*make_reference_device(), DType::f64);
  check_blend(*make_cpu_device(2), DType::f32);
}

TEST_CASE("the average copies a young generator, and then trails it by an eighth of its steps") {
  const auto device = make_cpu_device(1);
  StepOptions options = tiny({2, true});
  options.keep_average = true;
  ParameterStore weights(*device, StepGraph(options).graph);
  CHECK(!weights.has("g1.out.bias", Slot::average));
  CHECK(!weights.has("e2.mean.bias", Slot::average));
  WeightAverage average(*device, DType::f32, weights);
  for (int step = 1; step <= 4000; ++step) {
    weights.set("g2.out.bias", std::vector(3, static_cast<float>(step)));
    average.follow(step, false);
    if (step == 77) CHECK(weights.get("g2.out.bias", Slot::average).back() == 77);
  }
  // A weight that rises by one a step is ahead of its average by the mean age of what is averaged.
  CHECK(4000 - weights.get("g2.out.bias", Slot::average).back() == Approx(4000.0 / 9).epsilon(0.05));
}

}  // namespace pmc::test
