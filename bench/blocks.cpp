#include "pmc/bench/blocks.hpp"

#include <algorithm>
#include <functional>
#include <ranges>

#include "pmc/engine/autograd.hpp"
#include "pmc/engine/parameter_store.hpp"
#include "pmc/engine/random.hpp"
#include "pmc/layers/blocks.hpp"
#include "pmc/layers/config.hpp"

namespace pmc::bench {
namespace {

using layers::Scope;

/// The label of the launches that feed a block and keep its results alive. They run once, and are not timed.
constexpr auto kScaffold = "scaffold";

/// A block's graph, between its scaffolding.
class Rig {
 public:
  explicit Rig(const BlockCase& what) : what_(what), graph_(what.compute) {}

  Scope scope() { return {graph_, "block"}; }
  Tensor map() { return variable({what_.batch, what_.size, what_.size, what_.channels}); }
  Tensor image() { return variable({what_.batch, what_.size, what_.size, 3}); }
  Tensor scores() { return variable({what_.batch, what_.size, what_.size, 1}); }
  Tensor code() { return variable({what_.batch, 1, 1, Config().latent_dim}); }
  Tensor mask() { return constant({what_.batch, what_.size, what_.size, 1}); }
  Tensor target(Tensor like) { return constant(like.shape()); }

  /// Keeps the result and, with `backward`, the gradient of every variable and weight.
  void finish(Tensor result, bool is_loss, bool backward) {
    graph_.set_label(kScaffold);
    output("result", result);
    if (!backward) return;
    for (const auto& [name, parameter] : graph_.parameters()) variables_.push_back(graph_.parameter(parameter));
    const std::vector<Tensor> found = gradients({is_loss ? result : squared_loss(result, 0)}, variables_);
    graph_.set_label(kScaffold);
    for (const Tensor& gradient : found) output("gradient" + std::to_string(gradient.id()), gradient);
  }

  PassTiming time(Device& device, bool fuse) {
    const ParameterStore weights(device, graph_, [](ParameterStore& store) { store.initialize(0); });
    const Plan plan = compile(graph_, device, {fuse});
    Executable executable(device, plan, weights.bindings());
    for (const auto& [name, shape] : inputs_) {
      std::vector<float> values(shape.pixels() * shape.channels.count());
      Random(0, name).fill_normal(values);
      executable.set_input(name, values);
    }
    executable.run();

    // One after another: the block's own dependencies run through the scaffolding that is left out.
    PassTiming timing;
    std::vector<Task> tasks;
    for (const auto& [launch, task] : std::views::zip(plan.launches, executable.tasks())) {
      if (launch.label == kScaffold) continue;
      tasks.push_back(task);
      timing.launches += launch.routine.launches;
      timing.work += kernels::work_of(launch.kernel);
    }
    timing.ms = chain_ms(device, what_.rounds, tasks);
    if (what_.each_launch)
      timing.each = time_launches(device, plan, executable, what_.rounds,
                                  [](const Launch& launch) { return launch.label != kScaffold; });
    return timing;
  }

 private:
  /// A temporary, as it would be in the model, where a concatenation can have its producer write in place.
  Tensor constant(const Shape& shape) {
    const auto& [name, unused] = inputs_.emplace_back("input" + std::to_string(inputs_.size()), shape);
    graph_.set_label(kScaffold);
    const Tensor x =
        graph_.add(kernels::Copy{.x = graph_.input(name, shape, graph_.compute()), .y = graph_.temporary(shape)});
    graph_.set_label("block");
    return x;
  }
  Tensor variable(const Shape& shape) { return variables_.emplace_back(constant(shape)); }

  const BlockCase& what_;
  Graph graph_;
  std::vector<std::pair<std::string, Shape>> inputs_;
  std::vector<Tensor> variables_;
};

struct BlockRecipe {
  std::string name;
  bool is_loss;
  std::function<Tensor(Rig&)> build;
};

std::vector<BlockRecipe> recipes() {
  const auto distance = [](Rig& rig, Tensor x) { return absolute_loss(x, rig.target(x)); };
  return {{"msrb", false, [](Rig& rig) { return layers::msrb(rig.scope(), rig.map()); }},
          {"carb", false, [](Rig& rig) { return layers::carb(rig.scope(), rig.map()); }},
          {"residual", false, [](Rig& rig) { return layers::residual_block(rig.scope(), rig.map()); }},
          {"attention", false, [](Rig& rig) { return rig.map() + layers::attention(rig.scope(), rig.map()); }},
          {"injection", false, [](Rig& rig) { return layers::inject(rig.map(), rig.code(), rig.mask()); }},
          {"injected_conv", false,
           [](Rig& rig) {
             const Tensor x = rig.map();
             return layers::conv(rig.scope(), layers::inject(x, rig.code(), rig.mask()),
                                 {.outputs = layers::channels(x), .kernel = 4, .stride = 2, .padding = 1});
           }},
          {"norm", false, [](Rig& rig) { return layers::lrelu(instance_norm(rig.map())); }},
          {"lsgan_loss", true, [](Rig& rig) { return squared_loss(rig.scores(), 1); }},
          {"kl_loss", true, [](Rig& rig) { return kl_loss(rig.code(), rig.code()); }},
          {"l1_loss", true, [=](Rig& rig) { return distance(rig, rig.image()); }},
          {"latent_loss", true, [=](Rig& rig) { return distance(rig, rig.code()); }},
          {"vgg_loss", true, [=](Rig& rig) { return distance(rig, rig.map()); }}};
}

}  // namespace

std::vector<BlockTiming> time_blocks(Device& device, const BlockCase& what) {
  std::vector<BlockTiming> timings;
  for (const BlockRecipe& recipe : recipes()) {
    if (!recipe.name.contains(what.filter)) continue;
    for (const bool fuse : {false, true}) {
      const auto pass = [&](bool backward) {
        Rig rig(what);
        rig.finish(recipe.build(rig), recipe.is_loss, backward);
        return rig.time(device, fuse);
      };
      timings.push_back({recipe.name, fuse, pass(false), pass(true)});
    }
  }
  return timings;
}

}  // namespace pmc::bench
