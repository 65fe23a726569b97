#include "pmc/engine/graph.hpp"

#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc {
namespace {

[[noreturn]] void refuse_name(const std::string& name) {
  throw Error(formatted("the graph already has a tensor named {}", name));
}

}  // namespace

Graph& Tensor::graph() const {
  if (graph_ == nullptr) throw Error("a tensor is absent, as a gradient is if no loss depends on its target");
  return *graph_;
}

Shape Tensor::shape() const { return graph().value(id_).shape; }

DType Tensor::dtype() const { return graph().value(id_).dtype; }

View Tensor::view() const {
  if (!*this) return {};
  const Shape& shape = graph_->value(id_).shape;
  const DType dtype = this->dtype();
  const int c = dtype == DType::u8 ? shape.channels.count() : shape.channels.padded();
  return {.n = shape.n, .h = shape.h, .w = shape.w, .c = c, .stride = c, .dtype = dtype, .id = id_};
}

Operands Concat::operands() {
  Operands operands{.writes = {&y}};
  for (View& part : parts) operands.reads.push_back(&part);
  return operands;
}

Operands Node::operands() {
  if (auto* slice = as<Slice>()) return slice->operands();
  if (auto* concat = as<Concat>()) return concat->operands();
  return kernels::operands_of(std::get<kernels::Kernel>(op));
}

Tensor Graph::input(const std::string& name, const Shape& shape, DType dtype) {
  return named({shape, dtype, Role::input, name});
}

Tensor Graph::state(const std::string& name, const Shape& shape) { return named({shape, wide(), Role::state, name}); }

Tensor Graph::parameter(const Parameter& parameter) {
  if (parameter.kind != Parameter::Kind::filter && (parameter.height != 1 || parameter.width != 1)) {
    throw Error(formatted("the parameter {} has a height or a width, so it must be a filter", parameter.name));
  }
  if (has(parameter.name) && !parameters_.contains(parameter.name)) refuse_name(parameter.name);
  if (parameters_.emplace(parameter.name, parameter).first->second != parameter) {
    throw Error(formatted("the parameter {} is declared twice, differently", parameter.name));
  }
  const bool rounded = compute_ != wide() && parameter.kind != Parameter::Kind::bias;
  return slot(parameter.name, rounded ? Slot::rounded : Slot::master);
}

Tensor Graph::slot(const std::string& parameter, Slot slot) {
  const std::string name = slot_name(parameter, slot);
  if (has(name)) return {*this, named_.at(name)};
  const DType dtype = slot == Slot::rounded ? compute_ : wide();
  return named({parameters_.at(parameter).stored_shape(), dtype, Role::parameter, name, parameter});
}

const Parameter* Graph::parameter_of(const View& view) const {
  const std::string& name = value(view.id).parameter;
  return name.empty() ? nullptr : &parameters_.at(name);
}

Tensor Graph::alias(const View& other) {
  const Tensor tensor = like(other);
  values_.back().parameter = value(other.id).parameter;
  return tensor;
}

Tensor Graph::temporary(const Shape& shape, DType dtype) {
  if (shape.n < 1 || shape.h < 1 || shape.w < 1 || shape.channels.count() < 1) {
    throw Error(formatted("{}: a tensor of {} would be empty", label_, to_string(shape)));
  }
  values_.push_back({shape, dtype});
  return {*this, value_count() - 1};
}

Tensor Graph::named(Value value) {
  if (has(value.name) || (value.role != Role::parameter && parameters_.contains(value.name))) refuse_name(value.name);
  const Tensor tensor = temporary(value.shape, value.dtype);
  named_[value.name] = tensor.id();
  values_.back() = std::move(value);
  return tensor;
}

Tensor Graph::add(decltype(Node::op) op, GradientRule gradient) {
  const Operands operands = nodes_.emplace_back(Node{std::move(op), label_, std::move(gradient)}).operands();
  return operands.writes.empty() ? Tensor() : tensor(*operands.writes.front());
}

}  // namespace pmc
