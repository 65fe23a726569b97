#include "pmc/bench/timing.hpp"

#include <algorithm>
#include <cmath>

#include "pmc/bench/synthetic.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"
#include "pmc/train/sample/painter.hpp"
#include "pmc/train/step.hpp"

namespace pmc::bench {
namespace {

Timing measure(Device& device, const TimingCase& what, const Plan& plan, const Executable& executable,
               const std::function<void()>& job) {
  Timing timing{.ms = median_ms(device, what.rounds, job), .launches = plan.launch_count(), .work = plan.work()};
  timing.peak_mb = static_cast<double>(device.peak_bytes()) / (1 << 20);
  const auto wanted = [&](const Launch& launch) {
    return formatted("{} {}", launch.label, kernels::name_of(launch.kernel)).contains(what.filter);
  };
  if (what.each_launch) timing.each = time_launches(device, plan, executable, what.rounds, wanted);
  return timing;
}

Timing time_painter(Device& device, const TimingCase& what, bool to_pixels) {
  check_phase(what);
  const auto& [config, epochs, batch, seed, shift_crops, tall_people] = what.settings;
  Painter painter(device, config, what.phase.stage, {.compute = what.compute, .batch = batch},
                  [&](ParameterStore& weights) { weights.initialize(what.settings.seed); });
  Random random(seed, "benchmark");
  const std::vector<CropPixel> crop = synthetic_crop(painter.size(), random);
  const std::vector<PaintJob> jobs(batch, {crop, random_code(config.latent_dim, seed, 0, 0)});
  std::vector<Rgb> pixels(jobs.size() * crop.size());
  const Timing timing = measure(device, what, painter.plan(), painter.executable(),
                                [&] { to_pixels ? painter.paint(jobs, pixels) : painter.start(jobs); });
  painter.finish(jobs.size());  // Throws if the images are not numbers.
  return timing;
}

}  // namespace

void check_phase(const TimingCase& what) {
  const int stages = what.settings.config.stages();
  if (what.phase.stage > stages) throw Error(formatted("there is no stage {}: sizes has {}", what.phase.stage, stages));
  if (what.phase.joint && what.phase.stage == 1) throw Error("stage 1 has no joint phase");
}

Timing time_step(Device& device, const TimingCase& what) {
  check_phase(what);
  const auto& [config, epochs, batch, seed, shift_crops, tall_people] = what.settings;
  Step step(device,
            {.config = config, .phase = what.phase, .batch = batch, .compute = what.compute, .compile = {what.fuse}},
            [&](ParameterStore& weights) { weights.initialize(what.settings.seed); });
  Random random(seed, "benchmark");
  for (int index = 0; index < batch; ++index) {
    std::ranges::copy(synthetic_crop(config.size(what.phase.stage), random), step.crop(index).begin());
  }
  step.set_noise(random_code(batch * config.latent_dim, seed, 0, 0),
                 random_code(batch * config.latent_dim, seed, 0, 1));

  Pace current{config.learning_rate, 0}, earlier{config.learning_rate * config.previous_stage_factor, 0};
  const Timing timing = measure(device, what, step.plan(), step.executable(), [&] {
    earlier.step = ++current.step;
    step.run(current, earlier);
  });
  for (const auto& [name, value] : step.losses()) {
    if (!std::isfinite(value)) throw Error(formatted("the timed steps did not train: {} is {}", name, value));
  }
  return timing;
}

Timing time_sample(Device& device, const TimingCase& what) { return time_painter(device, what, false); }

Timing time_paint(Device& device, const TimingCase& what) { return time_painter(device, what, true); }

}  // namespace pmc::bench
