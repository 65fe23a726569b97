#pragma once

#include <string_view>
#include <vector>

#include "pmc/engine/graph.hpp"

namespace pmc {

/// One term of a value's gradient, which covers a block of it and is zero elsewhere.
struct GradientPiece {
  TensorRegion region;
  Tensor tensor;
};

/// What a backward sweep knows about each value of the forward graph.
struct GradientTable {
  std::vector<bool> leads_to_target;
  std::vector<std::vector<GradientPiece>> pieces;

  void add(const View& value, const GradientPiece& piece) {
    if (leads_to_target[value.id]) pieces[value.id].push_back(piece);
  }
};

/// What one kernel's gradient rule works with. The gradient may cover only some images of the kernel's batch, so a rule
/// reads activations through rows() and hands their gradients to give(). It may build a gradient for every operand that
/// can have one, since those that nothing needs are pruned.
class Backward {
 public:
  Backward(GradientTable& table, const GradientPiece& incoming, int batch, Graph& graph)
      : table_(table), incoming_(incoming), batch_(batch), graph_(graph) {}

  Graph& graph() const { return graph_; }
  /// The gradient of the kernel's result. Absent for a loss.
  Tensor dy() const { return incoming_.tensor; }

  bool wants(const View& operand) const { return operand && table_.leads_to_target[operand.id]; }
  /// The images of an activation, or of a mask that repeats along the batch, that dy() covers.
  Tensor rows(const View& operand) const;
  /// A new temporary shaped like rows(operand).
  Tensor like_rows(const View& operand) const;
  void give(const View& operand, Tensor gradient);
  /// For an operand that the whole batch shares.
  void give_weight(const View& operand, Tensor gradient) { table_.add(operand, {whole(operand), gradient}); }
  /// Throws Error: `what` has no gradient.
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  GradientTable& table_;
  GradientPiece incoming_;
  int batch_;
  Graph& graph_;
};

}  // namespace pmc
