// Real jobs under mpirun: on the CPU through MPI or, with PMC_TEST_DEVICE=cuda and two GPUs, through NCCL.

#include <csignal>
#include <cstdlib>
#include <fstream>

#include "pmc/test/apps/programs.hpp"
#include "pmc/test/ops/checks.hpp"
#include "pmc/test/train/eval/seeded.hpp"

namespace pmc::test {
namespace {

struct Job : Programs {
  Job() {
#ifndef PMC_MPIEXEC
    std::fputs("skipped: this build has no MPI\n", stderr);
    std::_Exit(77);
#endif
    // Open MPI's settings for a container: as root, on this machine alone, and with fewer cores than ranks.
    for (const char* name : {"OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM",
                             "OMPI_MCA_rmaps_base_oversubscribe", "OMPI_MCA_mpi_yield_when_idle"}) {
      setenv(name, "1", 0);
    }
    setenv("LSAN_OPTIONS", "detect_leaks=0", 0);  // It frees little at the end.
    setenv("OMPI_MCA_btl", "self,vader", 0);
    setenv("OMPI_MCA_hwloc_base_binding_policy", "none", 0);
  }

  Words on_device(const Words& more) const {
    const char* device = std::getenv("PMC_TEST_DEVICE");
    return training() + Words{"--device", device != nullptr ? device : "cpu", "--precision", "fp32"} + more;
  }

  Words on_two_ranks(const Words& more) const {
    Words command = on_device(more);
    command.front() = program_path(command.front());
#ifdef PMC_MPIEXEC
    command.insert(command.begin(), {PMC_MPIEXEC, "-n", "2"});
#endif
    return command;
  }
};

std::vector<double> weights_of(const fs::path& model) {
  const SafetensorsFile file(model);
  std::vector<double> all;
  for (const auto& [key, entry] : file.entries()) {
    if (key.starts_with("adam_m.")) std::ranges::copy(file.floats(key, entry.shape), std::back_inserter(all));
  }
  return all;
}

/// The process that the launcher started last.
int last_child_of(int launcher) {
  std::ifstream children(fs::path("/proc") / std::to_string(launcher) / "task" / std::to_string(launcher) / "children");
  int last = 0;
  for (int child = 0; children >> child;) last = child;
  REQUIRE(last > 1);
  return last;
}

}  // namespace

TEST_CASE_METHOD(Job, "two ranks at batch 1 match one rank at batch 2, and each resumes the other's run") {
  // New biases are zero, which puts all that a mask blanks out on a rectifier's kink, where rounding picks the slope.
  REQUIRE(run(on_device({"--set", "learning_rate=0.01"})).status == 0);
  const fs::path trained = std::exchange(out, folder / "alone");
  // Adam magnifies rounding where a gradient is near zero, so the rate is low and its moments are compared.
  const Words slow{"--init", trained, "--set", "learning_rate=1e-7"}, whole = slow + Words{"--set", "batch=2"};
  REQUIRE(run(on_device(whole)).status == 0);
  const auto rows = log_rows(out);
  const std::vector<double> expected = weights_of(out / "checkpoint.safetensors");

  out = folder / "ranks";
  const Outcome first = run(on_two_ranks(slow + Words{"--max-steps", rows[2].at("step").dump()}));
  INFO(first.err);
  REQUIRE(first.status == 0);
  REQUIRE(run(on_device(whole + Words{"--max-steps", rows[3].at("step").dump()})).status == 0);
  REQUIRE(run(on_two_ranks({"--config", out / "config.json"})).status == 0);
  CHECK(relative_error(weights_of(out / "checkpoint.safetensors"), expected) < 1e-3);
  const auto found = log_rows(out);
  REQUIRE(found.size() == rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const char* name : {"step", "l1", "kl", "latent", "d_ped", "g_ped"}) {
      CHECK(found[i].at(name).get<double>() == Approx(rows[i].at(name).get<double>()).epsilon(1e-4));
    }
  }
}

TEST_CASE_METHOD(Job, "every rank takes the VGG of rank 0's file") {
  write_vgg_file(folder / "vgg", layers::Vgg::vgg16, 0);
  const Words one_step{"--preset", "pix2pixhd", "--vgg", folder / "vgg", "--max-steps", "1", "--set", "sizes=32"};
  REQUIRE(run(on_device(one_step + Words{"batch=2"})).status == 0);
  const double alone = log_rows(std::exchange(out, folder / "ranks")).back().at("vgg");
  REQUIRE(run(on_two_ranks(one_step)).status == 0);
  CHECK(log_rows(out).back().at("vgg").get<double>() == Approx(alone).epsilon(1e-4));
}

TEST_CASE_METHOD(Job, "a rank that is stopped, dead or stuck ends the job, which then resumes") {
  const auto [sent, message] = GENERATE(std::pair{SIGTERM, "Saved at step"}, std::pair{SIGKILL, "signal 9"},
                                        std::pair{SIGSTOP, "a rank is dead or stuck"});
  const Words long_run{"--set", "epochs=100000"};
  const Outcome ended = run(
      on_two_ranks(long_run + Words{"--rank-timeout", sent == SIGSTOP ? "4" : "600", "--checkpoint-minutes", "0.002"}),
      [&, signal = sent](int launcher) { await_log(), kill(last_child_of(launcher), signal); });
  CHECK(ended.status != 0);
  CHECK_THAT(ended.err + ended.out, says(message));

  const int end = log_rows(out).back().at("step").get<int>() + 5;
  REQUIRE(run(on_two_ranks(long_run + Words{"--max-steps", std::to_string(end)})).status == 0);
  check_log_reaches(end);
}

TEST_CASE_METHOD(Job, "the other ranks wait while rank 0 scores, and learn the same") {
  const Words brief{"--set", "sizes=16"};
  REQUIRE(run(on_two_ranks(brief)).status == 0);
  const auto unscored = models_of(std::exchange(out, folder / "scored"));
  REQUIRE(run(on_two_ranks(brief + Words{"--inception", inception_file(), "--score-every", "3", "--score-people", "4"}))
              .status == 0);
  CHECK(models_of(out) == unscored);
  CHECK(log_rows(out).back().contains("person_kid"));
  CHECK(exists(out / "best/model-16.safetensors"));
}

TEST_CASE_METHOD(Job, "a fault that only rank 0 can see ends the whole job") {
  REQUIRE(run(on_device({"--max-steps", "1"})).status == 0);
  const Outcome outcome = run(on_two_ranks({}));
  CHECK(outcome.status != 0);
  CHECK_THAT(outcome.err, says("batch is 1 there and 2 here"));
}

}  // namespace pmc::test
