// What happens to long runs, done to the real pmc_train. It takes a GPU where there is one.

#include <csignal>
#include <regex>
#include <set>

#include "pmc/engine/random.hpp"
#include "pmc/test/apps/programs.hpp"

namespace pmc::test {
namespace {

void flip_bit(const fs::path& file, double place) {
  std::string bytes = contents(file);
  bytes.at(static_cast<std::size_t>(place * static_cast<double>(bytes.size()))) ^= 1;
  write_file(file, bytes);
}

int logged_steps(const fs::path& run) {
  std::error_code absent;
  return fs::file_size(run / "log.jsonl", absent) > 0 && !absent
             ? static_cast<int>(std::ranges::count(contents(run / "log.jsonl"), '\n'))
             : 0;
}

}  // namespace

TEST_CASE_METHOD(Programs, "fifty kills over all five phases change no bit", "[resume]") {
  const Words longer = training() + Words{"--set", "epochs=6"};
  // A GPU times its kernels as a run starts, so the two runs share their first step.
  REQUIRE(run(longer + Words{"--max-steps", "1"}).status == 0);
  fs::copy(out, folder / "start", fs::copy_options::recursive);
  REQUIRE(run(longer).status == 0);
  const int steps = log_rows(out).back().at("step");
  const auto unbroken = models_of(out);
  fs::remove_all(out);
  fs::rename(folder / "start", out);

  // With a checkpoint and a row for every step, most kills land in the middle of writing one.
  const Words saving = longer + Words{"--checkpoint-minutes", "0"};
  constexpr int kKills = 50;
  Random random(0, "kills");
  std::set<std::pair<int, bool>> phases;
  for (int kill_index = 1; kill_index <= kKills; ++kill_index) {
    const int signal = std::array{SIGKILL, SIGKILL, SIGUSR1, SIGINT, SIGTERM}.at(random.below(5));
    const int target = kill_index * (steps - 15) / kKills;
    const Outcome killed = run(saving, [&](int process) {
      for (int tries = 0; tries < 300'000 && logged_steps(out) < target; ++tries)
        std::this_thread::sleep_for(std::chrono::microseconds(200));
      std::this_thread::sleep_for(std::chrono::microseconds(random.below(10'000)));
      kill(process, signal);
    });
    CAPTURE(kill_index, killed.err);
    // On a busy machine this test can be so late that the run has ended.
    REQUIRE((killed.status == 128 + signal || killed.status == 0));
    const nlohmann::json row = log_rows(out).back();
    phases.emplace(row.at("stage"), row.at("joint"));
  }
  REQUIRE(run(saving).status == 0);
  CHECK(phases.size() == 5);
  CHECK(models_of(out) == unbroken);
  check_log_reaches(steps);
  CHECK(std::ssize(log_rows(out)) == steps);
}

TEST_CASE_METHOD(Programs, "SIGINT and SIGTERM save first, and a kill before any checkpoint starts again", "[resume]") {
  const int signal = GENERATE(SIGINT, SIGTERM, SIGKILL);
  const Words long_run = training() + Words{"--set", "epochs=100000"};
  const Outcome stopped = run(long_run, [&](int process) { await_log(), kill(process, signal); });
  REQUIRE(stopped.status == 128 + signal);
  const int logged = log_rows(out).back().at("step");
  REQUIRE(fs::exists(out / "checkpoint.safetensors") == (signal != SIGKILL));
  if (signal != SIGKILL) CHECK(Model(out / "checkpoint.safetensors").info().step == logged);

  REQUIRE(run(long_run + Words{"--max-steps", std::to_string(logged + 100)}).status == 0);
  check_log_reaches(logged + 100);
}

TEST_CASE_METHOD(Programs, "a damaged checkpoint gives way to the one before", "[resume]") {
  for (const char* steps : {"2", "4"}) REQUIRE(train({"--max-steps", steps}).status == 0);
  const auto sound = models_of(out);
  const fs::path newest = out / "checkpoint.safetensors";
  SECTION("a bit of a tensor") { flip_bit(newest, 0.99); }
  SECTION("a bit of the header") { flip_bit(newest, 0.002); }
  SECTION("cut off") { fs::resize_file(newest, fs::file_size(newest) - 1); }
  SECTION("gone") { fs::remove(newest); }
  fs::remove(out / "model-16.safetensors");
  const Outcome resumed = train({"--max-steps", "4"});
  CHECK(resumed.status == 0);
  CHECK_THAT(resumed.err, says(newest) && says("Using the previous checkpoint") && says("Resuming after step 2"));
  CHECK(models_of(out) == sound);
  CHECK(Model(out / "checkpoint-previous.safetensors").info().step == 2);
  check_log_reaches(4);
}

TEST_CASE_METHOD(Programs, "with two damaged checkpoints, or one of a later format, nothing is touched") {
  for (const char* steps : {"2", "4"}) REQUIRE(train({"--max-steps", steps}).status == 0);
  std::string cause = "upgrade pmc";
  SECTION("damaged") {
    for (const char* name : {"checkpoint.safetensors", "checkpoint-previous.safetensors"}) flip_bit(out / name, 0.99);
    cause = "neither checkpoint can be used";
  }
  SECTION("later") {
    rewrite(out / "checkpoint.safetensors", [](NamedTensor&, Metadata& metadata) { metadata["pmc_format"] = "2"; });
  }
  const auto before = snapshot(out);
  check_refused(train(), cause);
  CHECK(snapshot(out) == before);
}

TEST_CASE_METHOD(Programs, "a write that fails ends the run with its cause, and harms nothing") {
  REQUIRE(train({"--max-steps", "2"}).status == 0);
  const auto before = snapshot(out);
  // In blocks of 512 bytes: room for the log and a sheet, but not for a checkpoint.
  const std::string blocks = std::to_string(fs::file_size(out / "checkpoint.safetensors") / 512 - 8);
  check_refused(run(limited("-f " + blocks, training())), "checkpoint-incoming.safetensors: File too large");
  REQUIRE(train({"--max-steps", "2"}).status == 0);
  CHECK(snapshot(out) == before);
}

TEST_CASE_METHOD(Programs, "a run outlives its terminal") {
  Words command = training() + Words{"--set", "epochs=10"};
  command.front() = program_path(command.front());
  // The reader leaves once training has begun.
  const Words piped = Words{"/bin/sh", "-c", "\"$@\" 2>&1 | grep -q 'Phase 2'", "sh"} + command;
  run(piped);
  CHECK(Model(model_path(out, 64)).info().finished);
}

TEST_CASE_METHOD(Programs, "a divergence names its first tensor, and reaches no file", "[resume]") {
  REQUIRE(train({"--max-steps", "2"}).status == 0);
  std::string key, origin;
  float value = 0;
  SECTION("in a loss") { key = "e1.logvar.bias", value = 1e3, origin = "e1.logvar"; }
  SECTION("in a gradient's square, which no loss shows") {
    key = "d_ped1.random.out.weight", value = 1e12F, origin = "d_ped1.random";
  }
  rewrite(out / "checkpoint.safetensors", [&](NamedTensor& tensor, Metadata&) {
    if (tensor.key == key) std::ranges::fill(tensor.values, value);
  });
  const auto before = snapshot(out);
  const Outcome outcome = train({"--max-steps", "3"});
  check_refused(outcome, "training diverged: in step 3, the first tensor that is not finite is the result of");
  CHECK_THAT(outcome.err, says(origin));
  CHECK(snapshot(out) == before);
}

TEST_CASE_METHOD(Programs, "too little memory is refused before the first step, with a batch that fits") {
  const Words hungry = training() + Words{"--device",   "cpu",         "--set",       "width=64", "max_width=64",
                                          "sizes=[64]", "epochs=1000", "--max-steps", "1"};
  check_refused(
      run(hungry + Words{"--set", "width=512", "max_width=2048", "sizes=[128]", "lambda_vgg=0", "batch=4096"}),
      "too little memory");
  CHECK(!fs::exists(out));
  if (kSanitized) return;

  const Outcome refused = run(limited("-v 1500000", hungry + Words{"--set", "batch=1000"}));
  check_refused(refused, "MiB at batch 1000");
  std::smatch advice;
  REQUIRE(std::regex_search(refused.err, advice, std::regex("--set (batch=[0-9]+) would fit")));
  const Outcome advised = run(limited("-v 1500000", hungry + Words{"--set", advice[1]}));
  INFO(advised.err);
  CHECK(advised.status == 0);
}

TEST_CASE_METHOD(Programs, "a checkpoint moves between thread counts and devices", "[resume]") {
  REQUIRE(train({"--max-steps", "2"}).status == 0);
  fs::copy(out, folder / "moved", fs::copy_options::recursive);
  REQUIRE(train({"--max-steps", "3", "--precision", "fp32"}).status == 0);
  const nlohmann::json stayed = log_rows(out).back();
  out = folder / "moved";
  threads = 2;
  REQUIRE(train({"--max-steps", "3", "--device", "cpu"}).status == 0);
  const nlohmann::json moved = log_rows(out).back();
  for (const char* loss : {"l1", "kl", "d_ped"})
    CHECK(moved.at(loss).get<double>() == Approx(stayed.at(loss).get<double>()).epsilon(1e-4));
}

}  // namespace pmc::test
