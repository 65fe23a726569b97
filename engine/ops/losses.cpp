// The losses.

#include "pmc/engine/ops/building.hpp"

namespace pmc {
namespace {

using namespace kernels;

/// The same kernel again, for the gradients and not the value. Fusion makes one launch of the two.
void differentiate(Loss twin, Backward& b) {
  Graph& graph = b.graph();
  twin.value = {};
  if (b.wants(twin.a)) b.give(twin.a, graph.tensor(twin.da = graph.like(twin.a)));
  if (b.wants(twin.b)) b.give(twin.b, graph.tensor(twin.db = graph.like(twin.b)));
  graph.add(twin);
}

Tensor loss(Graph& graph, Loss kernel, double weight, double divisor) {
  kernel.value = graph.temporary({.channels = 1}, graph.wide());
  kernel.scale = static_cast<float>(weight / divisor);
  return graph.add(kernel, [kernel](Backward& b) { differentiate(kernel, b); });
}

double count_of(Tensor x) { return static_cast<double>(x.shape().pixels() * x.shape().channels.count()); }

Tensor loss_toward(std::string_view op, Loss::Kind kind, Tensor x, float target, float weight) {
  Graph& graph = graph_of(op, {x});
  const int channels = x.shape().channels.count();
  require(x.shape().channels == channels, op, "x must have no padding between its channels", {x});
  return loss(graph, {.a = x, .kind = kind, .target = target, .channels = channels}, weight, count_of(x));
}

}  // namespace

Tensor squared_loss(Tensor x, float target, float weight) {
  return loss_toward("squared_loss", Loss::Kind::squared, x, target, weight);
}

Tensor logistic_loss(Tensor x, float target, float weight) {
  return loss_toward("logistic_loss", Loss::Kind::logistic, x, target, weight);
}

Tensor absolute_loss(Tensor a, Tensor b, float weight) {
  require_alike("absolute_loss", {a, b});
  return loss(graph_of("absolute_loss", {a, b}), {.a = a, .b = b, .kind = Loss::Kind::absolute}, weight, count_of(a));
}

Tensor kl_loss(Tensor mean, Tensor log_variance, float weight) {
  require_alike("kl_loss", {mean, log_variance});
  return loss(graph_of("kl_loss", {mean, log_variance}), {.a = mean, .b = log_variance, .kind = Loss::Kind::kl}, weight,
              mean.shape().n);
}

}  // namespace pmc
