#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <utility>

#include "pmc/engine/passes/passes.hpp"

namespace pmc::passes {
namespace {

using namespace kernels;

/// One sweep of one rule over a graph. A rule merges a node with the producer of an operand that only it reads.
class Rewriter {
 public:
  explicit Rewriter(Graph& graph)
      : graph_(graph), producers_(graph.value_count()), readers_(graph.value_count()), merged_(graph.nodes().size()) {
    for (Node& node : graph.nodes()) {
      const Operands operands = node.operands();
      for (const View* read : operands.reads) ++readers_[read->id];
      for (const View* write : operands.writes) {
        if (graph.value(write->id).role == Role::temporary) producers_[write->id] = &node;
      }
    }
  }

  Graph& graph() const { return graph_; }

  /// The node whose main result this is, if it is an Op.
  template <class Op>
  Op* producer(const View& value) const {
    Node* node = value ? producers_[value.id] : nullptr;
    return node != nullptr && node->operands().writes.front()->id == value.id ? node->as<Op>() : nullptr;
  }

  /// The same, if nothing else reads the value, so that it need never be stored.
  template <class Op>
  Op* private_producer(const View& value) const {
    return value && readers_[value.id] == 1 ? producer<Op>(value) : nullptr;
  }

  /// The value itself, or the one that it is a slice of.
  View origin(const View& value) const {
    const auto* slice = producer<Slice>(value);
    return slice != nullptr ? origin(slice->x) : value;
  }

  /// `node` becomes `fused`, which also does the work of the producer of `value`.
  void merge(Node& node, const View& value, const Kernel& fused) {
    Node& producer = *producers_[value.id];
    drop(producer);
    node = {fused, producer.label};
    for (const View* write : node.operands().writes) producers_[write->id] = &node;
  }

  void drop(const Node& node) { merged_[&node - graph_.nodes().data()] = true; }

  void finish() {
    std::vector<Node> kept;
    for (const auto& [node, merged] : std::views::zip(graph_.nodes(), merged_)) {
      if (!merged) kept.push_back(std::move(node));
    }
    graph_.nodes() = std::move(kept);
    prune(graph_);
  }

 private:
  Graph& graph_;
  std::vector<Node*> producers_;
  std::vector<int> readers_;
  std::vector<bool> merged_;
};

/// Which of an epilogue's parts it has, in the order in which they apply.
using Parts = std::array<bool, 4>;
constexpr Parts kOnlyAddend{false, true, false, false};
constexpr Parts kOnlyActivation{false, false, true, false};
constexpr Parts kOnlyGate{false, false, false, true};

Parts parts_of(const Epilogue& epilogue) {
  return {!!epilogue.bias, !!epilogue.addend, !!epilogue.activation, !!epilogue.gate};
}

/// `first` and then `second` as one epilogue, which exists if their parts are already in order.
std::optional<Epilogue> chain(Epilogue first, const Epilogue& second) {
  const Parts early = parts_of(first), late = parts_of(second);
  const auto second_starts = std::ranges::find(late, true) - late.begin();
  if (std::ranges::contains(early | std::views::drop(second_starts), true)) return std::nullopt;
  if (second.bias) first.bias = second.bias;
  if (second.addend) first.addend = second.addend;
  if (second.activation) first.activation = second.activation;
  if (second.gate) first.gate = second.gate, first.gate_activation = second.gate_activation;
  return first;
}

/// The node as it is and, since a sum commutes, with its terms swapped: the later term first, because merging that one
/// delays nothing.
std::vector<Pointwise> arrangements(const Pointwise* op) {
  if (op == nullptr) return {};
  if (!op->epilogue.addend) return {*op};
  Pointwise swapped = *op;
  std::swap(swapped.x, swapped.epilogue.addend);
  return op->x.id > swapped.x.id ? std::vector{*op, swapped} : std::vector{swapped, *op};
}

/// Merges a Pointwise into the Op before it, where Op has an epilogue and writes `result`.
template <class Op, View Op::* result>
void extend_epilogue(Rewriter& rewriter, Node& node) {
  for (const Pointwise& last : arrangements(node.as<Pointwise>())) {
    const Op* first = rewriter.private_producer<Op>(last.x);
    const std::optional<Epilogue> both = first ? chain(first->epilogue, last.epilogue) : std::nullopt;
    if (!both) continue;
    Op fused = *first;
    fused.epilogue = *both;
    fused.*result = last.y;
    return rewriter.merge(node, last.x, fused);
  }
}

void extend_epilogues(Rewriter& rewriter, Node& node) {
  extend_epilogue<Conv, &Conv::y>(rewriter, node);
  extend_epilogue<ConvDataGradient, &ConvDataGradient::dx>(rewriter, node);
  extend_epilogue<Pointwise, &Pointwise::y>(rewriter, node);
}

/// activation(concat(parts)) becomes concat(activation(part)...), so that each part's producer can take it. The
/// backward pass was built before this, and still applies the derivative to all the parts at once.
void activate_parts(Rewriter& rewriter, Node& node) {
  const auto* op = node.as<Pointwise>();
  if (op == nullptr || parts_of(op->epilogue) != kOnlyActivation) return;
  const auto* concat = rewriter.private_producer<Concat>(op->x);
  if (concat == nullptr) return;
  std::vector<std::pair<Pointwise*, Epilogue>> changes;
  for (const View& part : concat->parts) {
    auto* producer = rewriter.private_producer<Pointwise>(part);
    const std::optional<Epilogue> both = producer ? chain(producer->epilogue, op->epilogue) : std::nullopt;
    if (!both) return;
    changes.emplace_back(producer, *both);
  }
  for (const auto& [producer, epilogue] : changes) producer->epilogue = epilogue;
  node.op = Concat{concat->parts, concat->regions, op->y};
}

void activate_in_norm(Rewriter& rewriter, Node& node) {
  const auto* op = node.as<Pointwise>();
  if (op == nullptr || parts_of(op->epilogue) != kOnlyActivation) return;
  const auto* norm = rewriter.private_producer<Norm>(op->x);
  if (norm == nullptr || norm->activation || op->epilogue.activation.kind != Activation::Kind::rectifier) return;
  rewriter.merge(node, op->x, Norm{norm->x, op->y, norm->statistics, op->epilogue.activation});
}

/// A norm's gradient finds its own rectifier's derivative from x, and so saves reading the norm's result.
void differentiate_in_norm(Rewriter& rewriter, Node& node) {
  const auto* op = node.as<NormGradient>();
  const auto* gated = op ? rewriter.private_producer<Pointwise>(op->dy) : nullptr;
  if (gated == nullptr || parts_of(gated->epilogue) != kOnlyGate) return;
  const auto* norm = rewriter.producer<Norm>(rewriter.origin(gated->epilogue.gate));
  if (norm == nullptr || norm->statistics != rewriter.origin(op->statistics)) return;
  rewriter.merge(node, op->dy, NormGradient{gated->x, op->x, op->statistics, op->dx, norm->activation});
}

void add_skip_in_attention(Rewriter& rewriter, Node& node) {
  for (const Pointwise& sum : arrangements(node.as<Pointwise>())) {
    const auto* attention = rewriter.private_producer<Attention>(sum.x);
    if (attention == nullptr || attention->addend || parts_of(sum.epilogue) != kOnlyAddend) continue;
    Attention fused = *attention;
    fused.addend = sum.epilogue.addend;
    fused.y = sum.y;
    return rewriter.merge(node, sum.x, fused);
  }
}

/// A loss's value and its gradient come from one pass over its operands.
void differentiate_in_loss(Rewriter& rewriter, Node& node) {
  const auto* gradient = node.as<Loss>();
  if (gradient == nullptr || gradient->value) return;
  for (Node& other : rewriter.graph().nodes()) {
    if (&other == &node) return;
    auto* loss = other.as<Loss>();
    if (loss == nullptr || !loss->value || loss->da || loss->db) continue;
    Loss both = *gradient;
    both.value = loss->value;
    Loss alone = both;
    alone.da = alone.db = {};
    if (alone != *loss) continue;
    *loss = both;
    return rewriter.drop(node);
  }
}

/// Adam runs where the gradient is formed, so that the gradient is never stored.
template <class Op, View Op::* gradient>
void update_in_gradient(Rewriter& rewriter, Node& node) {
  const auto* adam = node.as<Adam>();
  const Op* producer = adam ? rewriter.private_producer<Op>(adam->gradient) : nullptr;
  if (producer == nullptr) return;
  Op fused = *producer;
  fused.update = adam->update;
  fused.*gradient = {};
  rewriter.merge(node, adam->gradient, fused);
}

}  // namespace

void fuse(Graph& graph) {
  // Particular rules go first, before the general one takes the nodes that they look for.
  for (const auto rule :
       {activate_parts, activate_in_norm, differentiate_in_norm, add_skip_in_attention, differentiate_in_loss,
        extend_epilogues, update_in_gradient<ConvWeightGradient, &ConvWeightGradient::dfilter>,
        update_in_gradient<BiasGradient, &BiasGradient::dbias>}) {
    Rewriter rewriter(graph);
    for (Node& node : graph.nodes()) rule(rewriter, node);
    rewriter.finish();
  }
}

}  // namespace pmc::passes
