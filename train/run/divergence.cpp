#include "pmc/train/run/divergence.hpp"

#include "pmc/kernels/format.hpp"

namespace pmc {

std::string find_cause(const Suspicion& suspicion, PhaseRunner& phase, const Schedule& schedule, std::int64_t saved,
                       const std::function<bool()>& gives_up) {
  for (std::int64_t step = saved; step < suspicion.last && !gives_up(); ++step) {
    // A step with sound losses may still have had a bad gradient.
    if (step + 1 < suspicion.sound) {
      phase.advance(schedule.at(step));
    } else if (const std::optional<std::string> origin = phase.advance_watched(schedule.at(step))) {
      return formatted("in step {}, the first tensor that is not finite is {}", step + 1, *origin);
    }
  }
  return formatted("by step {}, {} is not finite", suspicion.last, suspicion.what);
}

std::string way_on(const TrainOptions& options, const Schedule& schedule, std::int64_t saved) {
  if (saved == 0) return "Start again with a lower learning_rate";
  std::vector<int> epochs;
  for (int stage = 1; stage <= options.settings.config.stages(); ++stage) {
    epochs.push_back(stage < schedule.at(saved).phase.stage ? 0 : options.settings.epochs_of(stage));
  }
  return formatted(
      "The checkpoint and the models are from before that; to go on from them, use another --out and a lower "
      "learning_rate, with --init {} --set 'epochs=[{}]'",
      options.out.string(), joined(epochs, ","));
}

}  // namespace pmc
