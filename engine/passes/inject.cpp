#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "pmc/engine/ops.hpp"
#include "pmc/engine/passes/passes.hpp"

namespace pmc::passes {
namespace {

using namespace kernels;

struct InjectedInput {
  View x;
  Injection injection;
};

/// By value: the concatenations of a map and a code that is spread under a mask.
std::map<int, InjectedInput> find_injections(Graph& graph) {
  std::map<int, Injection> spread;
  std::map<int, InjectedInput> found;
  for (Node& node : graph.nodes()) {
    if (const auto* op = node.as<Multiply>(); op != nullptr && op->mask && op->x.area() == 1 && op->scale == 1) {
      spread[op->y.id] = {op->x, op->mask};
    }
    const auto* concat = node.as<Concat>();
    if (concat == nullptr || concat->parts.size() != 2 || concat->parts[0].n != concat->y.n) continue;
    if (spread.contains(concat->parts[1].id)) found[concat->y.id] = {concat->parts[0], spread.at(concat->parts[1].id)};
  }
  return found;
}

template <class Op>
Op reading(const InjectedInput& parts, Op op) {
  op.x = parts.x;
  op.injection = parts.injection;
  return op;
}

/// A data gradient through one of `filters` gives way to one for each slice of it that is used. That is worth it where
/// only one slice is, or where a sum can then become a slice's epilogue, as a skip connection's gradient does.
void narrow_data_gradients(Graph& graph, const std::set<int>& filters) {
  std::map<int, std::vector<Node*>> readers;
  for (Node& node : graph.nodes()) {
    for (const View* read : node.operands().reads) readers[read->id].push_back(&node);
  }
  const auto takes_channels = [](Node* node) {
    const auto* part = node->as<Slice>();
    return part != nullptr && part->y.n == part->x.n && part->y.c < part->x.c;
  };
  const auto is_sum = [](Node* node) { return node->as<Pointwise>() && node->as<Pointwise>()->epilogue.addend; };
  const auto is_added = [&](Node* node) { return std::ranges::any_of(readers[node->as<Slice>()->y.id], is_sum); };

  std::map<const Node*, Node*> sources;  // Of the slices.
  for (Node& node : graph.nodes()) {
    const auto* op = node.as<ConvDataGradient>();
    if (op == nullptr || !filters.contains(op->filter.id)) continue;
    const std::vector<Node*> slices = readers[op->dx.id];
    if (!std::ranges::all_of(slices, takes_channels)) continue;
    if (slices.size() > 1 && std::ranges::none_of(slices, is_added)) continue;
    for (const Node* part : slices) sources[part] = &node;
  }

  for (Node& node : std::exchange(graph.nodes(), {})) {
    if (!sources.contains(&node)) {
      graph.nodes().push_back(node);
      continue;
    }
    const Slice& part = *node.as<Slice>();
    ConvDataGradient op = *sources.at(&node)->as<ConvDataGradient>();
    graph.set_label(sources.at(&node)->label);
    op.filter = slice(graph.tensor(op.filter), {0, op.filter.n, part.region.first_channel, part.region.channels});
    op.dx = part.y;
    graph.add(op);
  }
}

}  // namespace

void inject_in_convolutions(Graph& graph, const std::function<bool(const Kernel&)>& takes) {
  const std::map<int, InjectedInput> injections = find_injections(graph);
  std::set<int> taken, filters;
  for (Node& node : graph.nodes()) {
    if (auto* op = node.as<Conv>(); op != nullptr && injections.contains(op->x.id)) {
      const Conv injected = reading(injections.at(op->x.id), *op);
      if (!takes(injected)) continue;
      taken.insert(op->x.id);
      filters.insert(op->filter.id);
      *op = injected;
    }
    if (auto* op = node.as<ConvWeightGradient>(); op != nullptr && taken.contains(op->x.id)) {
      *op = reading(injections.at(op->x.id), *op);
    }
  }
  narrow_data_gradients(graph, filters);
  prune(graph);
}

}  // namespace pmc::passes
