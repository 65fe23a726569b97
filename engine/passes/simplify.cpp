#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "pmc/engine/passes/passes.hpp"

namespace pmc::passes {
namespace {

bool has_effect(const Graph& graph, const Operands& operands) {
  const auto lasts = [&](const View* view) { return graph.value(view->id).role != Role::temporary; };
  return !operands.updates.empty() || std::ranges::any_of(operands.writes, lasts);
}

/// Whether two nodes differ only in the names of their results.
bool same_work(const Graph& graph, Node& earlier, Node later) {
  const std::vector<View*> theirs = earlier.operands().writes, ours = later.operands().writes;
  if (theirs.size() != ours.size()) return false;
  for (const auto [our, their] : std::views::zip(ours, theirs)) {
    if (graph.value(our->id).shape != graph.value(their->id).shape) return false;
    our->id = their->id;
  }
  return earlier.op == later.op;
}

}  // namespace

void prune(Graph& graph) {
  std::vector<bool> needed(graph.value_count());
  std::vector<Node> kept;
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    const Operands operands = node->operands();
    const auto is_needed = [&](const View* view) -> bool { return needed[view->id]; };
    if (!has_effect(graph, operands) && std::ranges::none_of(operands.writes, is_needed)) continue;
    for (const View* read : operands.reads) needed[read->id] = true;
    kept.push_back(std::move(*node));
  }
  graph.nodes().assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

void share(Graph& graph) {
  std::vector<int> renamed(graph.value_count());
  std::ranges::iota(renamed, 0);
  std::map<std::vector<int>, std::vector<Node*>> by_reads;
  for (Node& node : graph.nodes()) {
    const Operands operands = node.operands();
    std::vector<int> reads;
    reads.reserve(operands.reads.size());
    for (View* read : operands.reads) reads.push_back(read->id = renamed[read->id]);
    if (has_effect(graph, operands)) continue;
    std::vector<Node*>& candidates = by_reads[reads];
    const auto twin = std::ranges::find_if(candidates, [&](Node* other) { return same_work(graph, *other, node); });
    if (twin == candidates.end()) {
      candidates.push_back(&node);
      continue;
    }
    const std::vector<View*> results = (*twin)->operands().writes;
    for (const auto [write, result] : std::views::zip(operands.writes, results)) renamed[write->id] = result->id;
  }
  prune(graph);
}

}  // namespace pmc::passes
