#include "pmc/engine/autograd.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "pmc/engine/backward.hpp"
#include "pmc/engine/ops.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

using Pieces = std::vector<GradientPiece>;

Shape shape_of(Tensor value, const TensorRegion& region) {
  const Shape shape = value.shape();
  return {region.images, shape.h, shape.w, shape.channels.slice(region.first_channel, region.channels)};
}

/// The sum of the pieces over `cell`, which no piece's edge crosses.
Tensor sum_over(Tensor value, const Pieces& pieces, const TensorRegion& cell) {
  Tensor sum;
  for (const auto& [region, tensor] : pieces) {
    if (intersect(region, cell).empty()) continue;
    const Tensor term = slice(tensor, cell.relative_to(region));
    sum = sum ? sum + term : term;
  }
  Graph& graph = value.graph();
  return sum ? sum : graph.add(kernels::Copy{.y = graph.temporary(shape_of(value, cell), value.dtype())});
}

/// The pieces as one tensor, with all of the value's channels, and with all of its images or only as many as they span.
GradientPiece assemble(Tensor value, const Pieces& pieces, bool whole_batch) {
  const View view = value;
  std::set<int> image_cuts, channel_cuts{0, view.c};
  if (whole_batch) image_cuts = {0, view.n};
  for (const GradientPiece& piece : pieces) {
    image_cuts.insert({piece.region.first_image, piece.region.end_image()});
    channel_cuts.insert({piece.region.first_channel, piece.region.end_channel()});
  }
  const std::vector images(std::from_range, image_cuts);
  std::vector<Tensor> bands;
  for (const auto [first, end] : std::views::pairwise(images)) {
    std::vector<Tensor> cells;
    for (const auto [low, high] : std::views::pairwise(channel_cuts))
      cells.push_back(sum_over(value, pieces, {first, end - first, low, high - low}));
    bands.push_back(concat_channels(cells));
  }
  return {{images.front(), images.back() - images.front(), 0, view.c}, concat_batch(bands)};
}

std::vector<bool> find_dependents(Graph& graph, const std::vector<Tensor>& targets) {
  std::vector<bool> depends(graph.value_count());
  for (const Tensor& target : targets) depends[target.id()] = true;
  for (Node& node : graph.nodes()) {
    if (const auto* view = node.as<Slice>(); view != nullptr && view->stops_gradient) continue;
    const Operands operands = node.operands();
    if (std::ranges::none_of(operands.reads, [&](const View* read) -> bool { return depends[read->id]; })) continue;
    for (const View* write : operands.writes) {
      if (graph.value(write->id).role == Role::temporary) depends[write->id] = true;
    }
  }
  return depends;
}

/// Hands the gradient of a node's result on to its operands. Slices and concatenations only move the pieces.
void carry_back(Graph& graph, Node& node, const View& result, GradientTable& table) {
  Pieces& pieces = table.pieces[result.id];
  if (const auto* view = node.as<Slice>()) {
    if (view->stops_gradient) return;
    for (const auto& [region, tensor] : pieces) table.add(view->x, {region.inside(view->region), tensor});
  } else if (const auto* concat = node.as<Concat>()) {
    for (const auto& [part, place] : std::views::zip(concat->parts, concat->regions)) {
      for (const auto& [region, tensor] : pieces) {
        const TensorRegion shared = intersect(region, place);
        if (shared.empty()) continue;
        table.add(part, {shared.relative_to(place), slice(tensor, shared.relative_to(region))});
      }
    }
  } else {
    pieces = {assemble(graph.tensor(result), pieces, false)};
    Backward backward(table, pieces.front(), result.n, graph);
    node.gradient(backward);
  }
}

[[noreturn]] void refuse_gradient(const Graph& graph, std::string_view what) {
  const std::string place = graph.label().empty() ? "" : formatted(" (in {})", graph.label());
  throw Error(formatted("gradients: {} has no gradient{}", what, place));
}

}  // namespace

Tensor Backward::rows(const View& operand) const {
  const Tensor tensor = graph_.tensor(operand);
  const TensorRegion& covered = incoming_.region;
  if (!operand || (covered.first_image % operand.n == 0 && covered.images % operand.n == 0)) return tensor;
  return slice_batch(concat_batch(std::vector(batch_ / operand.n, tensor)), covered.first_image, covered.images);
}

Tensor Backward::like_rows(const View& operand) const {
  Shape shape = graph_.value(operand.id).shape;
  shape.n = incoming_.region.images;
  return graph_.temporary(shape, operand.dtype);
}

void Backward::give(const View& operand, Tensor gradient) {
  table_.add(operand, {{incoming_.region.first_image, incoming_.region.images, 0, operand.c}, gradient});
}

void Backward::refuse(std::string_view what) const { refuse_gradient(graph_, what); }

std::vector<Tensor> gradients(const std::vector<Tensor>& losses, const std::vector<Tensor>& targets) {
  if (losses.empty()) return std::vector<Tensor>(targets.size());
  std::vector<Tensor> all = losses;
  all.append_range(targets);
  Graph& graph = losses.front().graph();
  if (std::ranges::any_of(all, [&](const Tensor& tensor) { return &tensor.graph() != &graph; })) {
    throw Error("gradients: the losses and the targets must be of one graph");
  }
  GradientTable table{find_dependents(graph, targets), std::vector<Pieces>(graph.value_count())};
  std::multiset<int> seeds;
  for (const Tensor& loss : losses) seeds.insert(loss.id());

  for (auto index = std::ssize(graph.nodes()); index-- > 0;) {
    Node node = graph.nodes()[index];  // A copy, since the list grows.
    const Operands operands = node.operands();
    if (operands.writes.empty()) continue;
    const View result = *operands.writes.front();
    graph.set_label(node.label);
    const auto* kernel = std::get_if<kernels::Kernel>(&node.op);
    const auto* loss = node.as<kernels::Loss>();
    if (loss != nullptr && node.gradient) {
      Backward backward(table, {whole(loss->a), {}}, loss->a.n, graph);
      for (auto times = seeds.erase(result.id); times > 0; --times) node.gradient(backward);
    }
    const auto is_reached = [&](const View* write) { return !table.pieces[write->id].empty(); };
    const auto is_wanted = [&](const View* read) -> bool { return table.leads_to_target[read->id]; };
    if (std::ranges::none_of(operands.writes, is_reached)) continue;
    if (kernel == nullptr || (node.gradient && loss == nullptr)) {
      carry_back(graph, node, result, table);
    } else if (std::ranges::any_of(operands.reads, is_wanted)) {
      refuse_gradient(graph, loss != nullptr ? "what is computed from a loss" : kernels::name_of(*kernel));
    }
  }
  if (!seeds.empty()) throw Error("gradients: each loss must be the result of a loss op; list the terms of a sum");

  std::vector<Tensor> found;
  for (const Tensor& target : targets) {
    const Pieces& pieces = table.pieces[target.id()];
    found.push_back(pieces.empty() ? Tensor() : assemble(target, pieces, true).tensor);
  }
  return found;
}

}  // namespace pmc
