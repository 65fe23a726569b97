#include <algorithm>
#include <cmath>
#include <fstream>
#include <set>

#include "pmc/layers/cascade.hpp"
#include "pmc/test/support/catch.hpp"
#include "pmc/test/support/scratch.hpp"
#include "pmc/test/train/tiny_run.hpp"
#include "pmc/train/data/demo.hpp"
#include "pmc/train/run/feeder.hpp"
#include "pmc/train/run/memory_budget.hpp"
#include "pmc/train/sample/sampler.hpp"

namespace pmc::test {
namespace {

namespace fs = std::filesystem;

using Tensors = std::map<std::string, std::vector<float>>;

TrainingData data_of(const TrainOptions& options) {
  return {Dataset::open(tiny_data()), options.settings, options.crops};
}

Tensors weights_after(TrainOptions options, std::int64_t steps) {
  options.max_steps = steps;
  train(options);
  const SafetensorsFile file(options.out / "checkpoint.safetensors");
  Tensors weights;
  for (const auto& [name, entry] : file.entries()) {
    if (!name.starts_with("adam_") && !name.starts_with("average.")) weights[name] = file.floats(name, entry.shape);
  }
  return weights;
}

/// The largest change in each network that changed. A network that is new has only its biases, which start at zero.
std::map<std::string, double> changes(Tensors before, const Tensors& after) {
  std::map<std::string, double> largest;
  for (const auto& [name, values] : after) {
    if (!before.contains(name) && !name.ends_with(".bias")) continue;
    before[name].resize(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == before[name][i]) continue;
      double& change = largest[name.substr(0, name.find('.'))];
      change = std::max<double>(change, std::abs(values[i] - before[name][i]));
    }
  }
  return largest;
}

std::set<std::string> networks_of(const Phase& phase) {
  std::set<std::string> names;
  for (const std::string kind : {"g", "e", "d_img", "d_ped"}) names.insert(kind + std::to_string(phase.stage));
  if (phase.joint) names.insert({"g" + std::to_string(phase.stage - 1), "e" + std::to_string(phase.stage - 1)});
  return names;
}

}  // namespace

TEST_CASE("at the edges of each phase, its own networks move, at their rates, and no others") {
  const Scratch folder;
  TrainOptions options = tiny_options(folder / "run");
  options.settings.config.learning_rate = 1e-2;
  const Schedule schedule(options.settings, data_of(options).counts());
  Tensors previous;
  int phases = 0;
  for (std::int64_t start = 0; start < schedule.steps(); start = schedule.at(start).phase_end, ++phases) {
    const Moment first = schedule.at(start);
    for (const std::int64_t step : {start, first.phase_end - 1}) {
      CAPTURE(first.phase.name(), step);
      if (step != start) previous = weights_after(options, step);
      const Tensors next = weights_after(options, step + 1);
      const Moment moment = schedule.at(step);
      std::set<std::string> moved;
      for (const auto& [network, change] : changes(previous, next)) {
        CAPTURE(network);
        moved.insert(network);
        const Pace pace = network.back() - '0' == moment.phase.stage ? moment.current : moment.earlier;
        // Adam's first step is the rate itself. A later one is at most sqrt(step) times the rate, and about it for some
        // weight.
        CHECK(change > (pace.step == 1 ? 0.99 : 0.7) * pace.rate);
        CHECK(change < 1.01 * std::sqrt(pace.step) * pace.rate);
      }
      CHECK(moved == networks_of(first.phase));
      CHECK(log_rows(options.out).back().at("rate").get<double>() == Approx(moment.current.rate));
      previous = next;
    }
  }
  CHECK(phases == 5);
}

TEST_CASE("each epoch shows every crop once, in a new order, about half of them flipped") {
  TrainOptions options = tiny_options({});
  options.settings.batch = 3;
  const CropSet crops = data_of(options).train.front();
  const auto count = static_cast<std::int64_t>(crops.count());
  Feeder feeder(crops, options.settings);
  std::set<std::vector<std::size_t>> orders;
  int flipped = 0;
  for (std::int64_t epoch = 0; epoch < 40; ++epoch) {
    std::vector<std::size_t> order;
    for (std::int64_t position = epoch * count; position < (epoch + 1) * count; ++position) {
      const Feeder::Draw draw = feeder.draw({.stage_step = position / 3}, static_cast<int>(position % 3));
      order.push_back(draw.crop);
      flipped += draw.flipped ? 1 : 0;
    }
    CHECK(std::set(order.begin(), order.end()).size() == crops.count());
    orders.insert(order);
  }
  CHECK(orders.size() > 35);
  CHECK(flipped == Approx(20 * count).epsilon(0.2));
}

TEST_CASE("a run that is stopped after every step ends with the bits of an unbroken one") {
  const Scratch folder;
  TrainOptions unbroken = tiny_options(folder / "unbroken"), broken = tiny_options(folder / "broken");
  unbroken.settings.batch = broken.settings.batch = 2;
  train(unbroken);
  const std::int64_t steps = log_rows(unbroken.out).back().at("step");
  for (std::int64_t step = 1; step <= steps; ++step) {
    train(broken, {.should_stop = [] { return true; }});
    REQUIRE(std::ssize(log_rows(broken.out)) == step);
  }
  CHECK(models_of(broken.out).size() == 3);
  CHECK(models_of(broken.out) == models_of(unbroken.out));
}

TEST_CASE("resuming mends what a kill leaves behind, and nothing else") {
  const Scratch folder;
  TrainOptions options = tiny_options(folder / "run");
  options.max_steps = 3;
  train(options);
  write_file(options.out / "download.partial", "not ours");
  const auto before = snapshot(options.out);

  std::ofstream(options.out / "log.jsonl", std::ios::app) << R"({"step":4,"sta)";
  write_file(options.out / "checkpoint.safetensors.123.partial", "half");
  write_file(options.out / "checkpoint-incoming.safetensors", "whole, but never renamed");
  write_file(options.out / "samples/step-0000004.png", "");
  write_file(options.out / "events.out.tfevents.0000000003.pmc", "");
  std::ofstream(options.out / "events.out.tfevents.0000000000.pmc", std::ios::app) << "half a record";
  fs::remove(options.out / "model-16.safetensors");
  train(options);
  CHECK(snapshot(options.out) == before);
}

TEST_CASE("the first model of each quarter of a stage is kept") {
  const Scratch folder;
  TrainOptions options = tiny_options(folder / "run");
  options.settings.config.sizes = {16};
  options.settings.epochs = {2};
  options.checkpoint_minutes = 0;
  train(options);
  const int steps = log_rows(options.out).back().at("step");
  std::vector<std::int64_t> kept;
  for (const auto& [name, hash] : snapshot(options.out / "earlier"))
    kept.push_back(Model(options.out / "earlier" / name).info().step);
  const auto first_of = [&](int quarter) { return (quarter * steps + 3) / 4 + 1; };
  CHECK(kept == std::vector<std::int64_t>{first_of(0), first_of(1), first_of(2), first_of(3)});
}

TEST_CASE("the log says when the generator ignores its code") {
  const Scratch folder;
  TrainOptions options = tiny_options(folder / "run");
  options.settings.config = {.sizes = {32}, .width = 16, .max_width = 16, .learning_rate = 1e-9};
  const auto last_row_with = [&](float code_weight) {
    rewrite(options.out / "checkpoint.safetensors", [&](NamedTensor& tensor, Metadata&) {
      if (!tensor.key.starts_with("g1.down") || tensor.shape.size() != 4) return;
      const std::size_t row = tensor.shape[1] * 16, first_code_weight = row - options.settings.config.latent_dim * 16;
      for (std::size_t i = 0; i < tensor.values.size(); ++i)
        tensor.values[i] = i % row < first_code_weight ? tensor.values[i] : code_weight;
    });
    ++options.max_steps;
    train(options);
    return log_rows(options.out).back();
  };
  options.max_steps = 1;
  train(options);
  const nlohmann::json healthy = last_row_with(0.05F), collapsed = last_row_with(0);
  CHECK(healthy.at("val_error") > 0);
  CHECK(!healthy.contains("warning"));
  CHECK(collapsed.at("val_spread") < 1e-3);
  CHECK_THAT(collapsed.at("warning").get<std::string>(), says("the generator ignores its code"));
}

TEST_CASE("with --init, each stage starts from that stage's model") {
  const Scratch folder;
  train(tiny_options(folder / "first"));
  TrainOptions options = tiny_options(folder / "second");
  options.init = folder / "first";
  options.settings.config.learning_rate = 1e-12;
  options.settings.seed = 1;
  train(options);
  for (const int size : {16, 32, 64}) {
    const Model before(model_path(options.init, size)), after(model_path(options.out, size));
    for (const auto& [key, entry] : after.file().entries()) {
      if (key.starts_with("average.") || layers::stage_of(key) != after.stage()) continue;
      CAPTURE(key);
      CHECK(after.values(key, entry.shape).back() == Approx(before.values(key, entry.shape).back()).margin(1e-9));
    }
  }
}

TEST_CASE("a short run learns to rebuild people, and its codes give different ones") {
  const Scratch folder;
  TrainOptions options = tiny_options(folder / "run");
  options.settings = resolve_settings({.preset = "demo", .assignments = {"sizes=[32]", "epochs=10"}});
  // A generator that can tell a few people apart by their masks has no use for its code.
  write_demo_dataset(folder / "data", {.train_frames = 64, .val_frames = 6, .width = 256, .height = 128, .threads = 1});
  const Dataset dataset = Dataset::open(folder / "data");
  const auto device = make_cpu_device(1);
  const auto report_after = [&](std::int64_t steps) {
    options.max_steps = steps;
    Ranks alone;
    Trainer(*device, alone, dataset, options).run();
    return write_samples(*device, open_model(options.out, 0), dataset,
                         {.out = folder / "samples", .rebuild = true, .crops = options.crops});
  };
  const SampleReport untrained = report_after(1), trained = report_after(1'000'000);
  INFO(trained.text());
  CHECK(trained.differences.at("rebuilt").inside() < 0.5 * untrained.differences.at("rebuilt").inside());
  CHECK(trained.differences.at("sampled").outside() < 0.5 * untrained.differences.at("sampled").outside());
  CHECK(trained.differences.at("spread").inside() > 0.08);
}

TEST_CASE("ranks on one host share its memory") {
  struct Crowd final : Ranks {
    int count_on_host() const override { return 100'000'000; }
  };
  const auto device = make_cpu_device(1);
  const std::vector<StepOptions> steps{{.config = tiny_options({}).settings.config}};
  CHECK_NOTHROW(MemoryBudget(*device, Ranks()).require(steps));
  CHECK_THROWS_WITH(MemoryBudget(*device, Crowd()).require(steps),
                    says("too little memory") && says("for the 100000000 ranks on this host"));
}

}  // namespace pmc::test
