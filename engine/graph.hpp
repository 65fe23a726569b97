#pragma once

#include <functional>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "pmc/engine/parameter.hpp"
#include "pmc/engine/shape.hpp"
#include "pmc/kernels/kernel.hpp"

namespace pmc {

class Backward;
class Graph;

/// A handle to one of a graph's values, valid while the graph stays where it is. A default Tensor is absent,
/// and asking for its graph, shape or type throws Error.
class Tensor {
 public:
  Tensor() = default;
  Tensor(Graph& graph, int id) : graph_(&graph), id_(id) {}

  Graph& graph() const;
  int id() const { return id_; }
  Shape shape() const;
  DType dtype() const;

  explicit operator bool() const { return graph_ != nullptr; }
  /// As a kernel's operand, with no address yet.
  View view() const;
  operator View() const { return view(); }

 private:
  Graph* graph_ = nullptr;
  int id_ = -1;
};

/// y is a block of x. It costs nothing: y is a view of x's memory.
struct Slice {
  View x, y;
  TensorRegion region;
  bool stops_gradient = false;

  Operands operands() { return {.reads = {&x}, .writes = {&y}}; }
  bool operator==(const Slice&) const = default;
};

/// y is tiled by the parts. Where it can, the planner has their producers write straight into y.
struct Concat {
  std::vector<View> parts;
  std::vector<TensorRegion> regions;
  View y;

  Operands operands();
  bool operator==(const Concat&) const = default;
};

/// Adds the nodes of one kernel's backward pass. It holds Views and no Tensors, so that a graph can be copied.
using GradientRule = std::function<void(Backward&)>;

/// Operands name values by View::id. Gradients flow through the first value that a node writes.
struct Node {
  std::variant<kernels::Kernel, Slice, Concat> op;
  std::string label;      ///< The layer that it belongs to, for profiles and errors.
  GradientRule gradient;  ///< Empty if the kernel has none. Slices and concatenations need none.

  /// The operands that are present.
  Operands operands();

  template <class Op>
  Op* as() {
    if constexpr (std::is_same_v<Op, Slice> || std::is_same_v<Op, Concat>) {
      return std::get_if<Op>(&op);
    } else {
      return std::get_if<Op>(std::get_if<kernels::Kernel>(&op));
    }
  }
};

enum class Role : std::uint8_t {
  temporary,  ///< Lives for part of one run.
  input,      ///< Given before each run.
  state,      ///< Written by a run, and kept for the caller or the next run.
  parameter,  ///< One Slot of a Parameter.
};

struct Value {
  Shape shape;
  DType dtype = DType::f32;
  Role role = Role::temporary;
  std::string name;       ///< Under which memory is bound to it. Empty for a temporary.
  std::string parameter;  ///< The Parameter whose values it has, if any.
};

/// A computation on tensors of fixed shapes, built by the functions in ops.hpp and compiled into a Plan.
///
/// Each temporary is written once, by a node that comes before its readers. Writes to state and parameters take effect
/// at the end of a run: every reader sees the values from before it.
class Graph {
 public:
  /// `compute` is the type of activations.
  explicit Graph(DType compute) : compute_(compute) {}

  DType compute() const { return compute_; }
  DType wide() const { return wide_type(compute_); }

  // Inputs, state and parameters share one set of names, and taking a name twice throws Error.

  /// A u8 input is not padded: its channels are its bytes a pixel.
  Tensor input(const std::string& name, const Shape& shape, DType dtype);
  /// Wide, and zero before the first run. See assign().
  Tensor state(const std::string& name, const Shape& shape);
  /// The tensor that layers compute with: a bias is wide, anything else of the compute type.
  /// Asking for the same parameter again gives the same tensor.
  Tensor parameter(const Parameter& parameter);
  /// One array of a parameter that the graph already has.
  Tensor slot(const std::string& parameter, Slot slot);

  /// A value for a node that is about to be added to write.
  Tensor temporary(const Shape& shape, DType dtype);
  Tensor temporary(const Shape& shape) { return temporary(shape, compute_); }
  /// A new temporary of the same shape and type.
  Tensor like(const View& other) { return temporary(value(other.id).shape, other.dtype); }
  /// The same, for a tensor that will have the same values.
  Tensor alias(const View& other);
  Tensor tensor(const View& view) { return view ? Tensor(*this, view.id) : Tensor(); }

  /// Appends a node under the current label, and returns the first value that it writes, if any.
  Tensor add(decltype(Node::op) op, GradientRule gradient = {});
  void set_label(std::string label) { label_ = std::move(label); }
  const std::string& label() const { return label_; }

  const Value& value(int id) const { return values_[id]; }
  int value_count() const { return static_cast<int>(values_.size()); }
  bool has(const std::string& name) const { return named_.contains(name); }
  const std::map<std::string, Parameter>& parameters() const { return parameters_; }
  /// Null if the tensor is computed.
  const Parameter* parameter_of(const View& view) const;
  std::vector<Node>& nodes() { return nodes_; }

 private:
  Tensor named(Value value);

  DType compute_;
  std::vector<Value> values_;
  std::vector<Node> nodes_;
  std::map<std::string, int> named_;
  std::map<std::string, Parameter> parameters_;
  std::string label_;
};

}  // namespace pmc
