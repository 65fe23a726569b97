#include "pmc/train/step.hpp"

#include <algorithm>
#include <ranges>

#include "pmc/engine/adam.hpp"
#include "pmc/engine/autograd.hpp"
#include "pmc/engine/ops.hpp"
#include "pmc/layers/cascade.hpp"

namespace pmc {
namespace {

constexpr AdamSettings kAdam{.beta1 = 0.5, .beta2 = 0.999, .epsilon = 1e-8};

bool belongs_to(const std::string& parameter, const std::vector<std::string>& networks) {
  return std::ranges::any_of(networks, [&](const std::string& name) { return parameter.starts_with(name + "."); });
}

struct Update {
  Tensor weight, gradient;
  bool earlier;
};

/// In the order in which the backward pass gives the gradients.
std::vector<Update> descent(Graph& graph, const layers::Player& player) {
  const auto losses = player.losses | std::views::transform(&layers::NamedLoss::value) | std::ranges::to<std::vector>();
  std::vector<Tensor> weights;
  std::vector<Update> updates;
  for (const auto& [name, parameter] : graph.parameters()) {
    const bool earlier = belongs_to(name, player.earlier_networks);
    if (earlier || belongs_to(name, player.networks))
      updates.push_back({weights.emplace_back(graph.parameter(parameter)), {}, earlier});
  }
  for (auto [update, gradient] : std::views::zip(updates, gradients(losses, weights))) update.gradient = gradient;
  std::ranges::sort(updates, {}, [](const Update& update) { return update.gradient.id(); });
  return updates;
}

void share_between_ranks(std::vector<Update>& updates) {
  const auto own = updates | std::views::transform(&Update::gradient) | std::ranges::to<std::vector>();
  for (auto [update, mean] : std::views::zip(updates, mean_over_ranks(own))) update.gradient = mean;
}

}  // namespace

StepGraph::StepGraph(const StepOptions& options) : graph(options.compute) {
  const Config& config = options.config;
  const Tensor crops = layers::crops_input(graph, "crops", options.batch, config.size(options.phase.stage));
  const Tensor eps = layers::code_input(graph, "eps", options.batch, config);
  const Tensor z = layers::code_input(graph, "z", options.batch, config);
  const layers::Objective objective = layers::objective(config, options.phase, crops, eps, z, options.vgg);

  std::vector<Update> updates;
  std::vector<Tensor> terms;
  for (const layers::Player& player : objective.players) {
    // The discriminators come second, but their gradients wait for nothing, and so can be the first to travel.
    updates.insert_range(updates.begin(), descent(graph, player));
    for (const auto& [name, value] : player.losses) {
      loss_names.push_back(name);
      terms.push_back(value);
    }
  }
  if (options.compile.ranks != nullptr) share_between_ranks(updates);
  const Tensor current_pace = adam_input(graph, "current"), earlier_pace = adam_input(graph, "earlier");
  for (const auto& [weight, gradient, earlier] : updates)
    adam_update(weight, gradient, earlier ? earlier_pace : current_pace);
  for (const auto& [name, parameter] : graph.parameters()) {
    if (options.keep_average && belongs_to(name, {layers::generator_name(options.phase.stage)}))
      graph.slot(name, Slot::average);
  }

  // Summed on the device, so that the host need not wait for each step to log its mean.
  graph.set_label("losses");
  const Tensor now = concat_channels(terms), sums = graph.state("losses", now.shape());
  assign(sums, sums + now);
  if (options.keep_fakes) output("fakes", objective.fakes);
}

Step::Step(Device& device, const StepOptions& options, const std::function<void(ParameterStore&)>& load)
    : Step(device, options, StepGraph(options), load) {}

Step::Step(Device& device, StepOptions options, StepGraph traced, const std::function<void(ParameterStore&)>& load)
    : options_(std::move(options)),
      loss_names_(std::move(traced.loss_names)),
      weights_(device, traced.graph, load),
      plan_(compile(std::move(traced.graph), device, options_.compile)),
      executable_(device, plan_, weights_.bindings()) {}

std::span<CropPixel> Step::crop(int index) {
  const std::span<std::byte> bytes = executable_.input_bytes("crops");
  const std::size_t pixels = bytes.size() / sizeof(CropPixel) / options_.batch;
  return {reinterpret_cast<CropPixel*>(bytes.data()) + index * pixels, pixels};
}

void Step::set_noise(std::span<const float> eps, std::span<const float> z) {
  executable_.set_input("eps", eps);
  executable_.set_input("z", z);
}

void Step::set_paces(const Pace& current, const Pace& earlier) {
  executable_.set_input("current", adam_coefficients(kAdam, current.rate, current.step));
  executable_.set_input("earlier", adam_coefficients(kAdam, earlier.rate, earlier.step));
}

void Step::run(const Pace& current, const Pace& earlier) {
  set_paces(current, earlier);
  executable_.run();
  ++summed_runs_;
}

std::size_t Step::run_watched(const Pace& current, const Pace& earlier) {
  set_paces(current, earlier);
  clear_losses();
  return executable_.run_watched(plan_);
}

Losses Step::losses() {
  Losses means;
  if (summed_runs_ == 0) return means;
  for (const auto& [name, sum] : std::views::zip(loss_names_, executable_.read("losses")))
    means[name] += sum / static_cast<double>(summed_runs_);
  return means;
}

void Step::clear_losses() {
  executable_.clear("losses");
  summed_runs_ = 0;
}

}  // namespace pmc
