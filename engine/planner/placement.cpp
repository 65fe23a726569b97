#include <optional>
#include <set>

#include "pmc/engine/planner/planner.hpp"

namespace pmc::planner {
namespace {

/// A value that lives in a block of another.
struct Nesting {
  int outer;
  TensorRegion region;
};

/// The values that some kernel takes as one flat array. They must never be a slice of a wider tensor's channels.
std::set<int> find_dense(Graph& graph) {
  std::set<int> dense;
  for (Node& node : graph.nodes()) {
    if (const auto* op = node.as<kernels::Adam>()) dense.insert(op->gradient.id);
    if (const auto* op = node.as<kernels::ConvWeightGradient>()) dense.insert(op->dfilter.id);
    if (const auto* op = node.as<kernels::AllReduce>()) {
      for (std::size_t i = 0; i < op->x.size(); ++i) dense.insert({op->x[i].id, op->y[i].id});
    }
  }
  return dense;
}

class Placer {
 public:
  explicit Placer(Graph& graph) : graph_(graph), dense_(find_dense(graph)), nestings_(graph.value_count()) {
    plan_.places.resize(graph.value_count());
  }

  Plan run(bool in_place) {
    for (Node& node : graph_.nodes()) {
      if (const auto* slice = node.as<Slice>()) {
        cut(*slice, node.label);
      } else if (const auto* concat = node.as<Concat>()) {
        join(*concat, node.label, in_place);
      } else {
        plan_.launches.push_back({std::get<kernels::Kernel>(node.op), node.label});
      }
    }
    for (Launch& launch : plan_.launches) {
      const Operands operands = kernels::operands_of(launch.kernel);
      for (const auto& list : {operands.reads, operands.writes, operands.updates}) {
        for (View* view : list) view->stride = strides_[locate(view->id).storage];
      }
    }
    // An input that no kernel reads can still be set.
    for (int id = 0; id < graph_.value_count(); ++id) {
      if (graph_.value(id).role == Role::input) locate(id);
    }
    return std::move(plan_);
  }

 private:
  /// A new value like `other`, that lives there.
  View nested_like(const View& other, const Nesting& nesting) {
    nestings_.emplace_back(nesting);
    plan_.places.emplace_back();
    return graph_.like(other);
  }

  void cut(const Slice& slice, const std::string& label) {
    const Nesting nesting{slice.x.id, slice.region};
    if (dense_.contains(slice.y.id)) {
      plan_.launches.push_back({kernels::Copy{.x = nested_like(slice.y, nesting), .y = slice.y}, label});
    } else {
      nestings_[slice.y.id] = nesting;
    }
  }

  void join(const Concat& concat, const std::string& label, bool in_place) {
    for (std::size_t i = 0; i < concat.parts.size(); ++i) {
      const View& part = concat.parts[i];
      const Nesting nesting{concat.y.id, concat.regions[i]};
      if (in_place && !nestings_[part.id] && graph_.value(part.id).role == Role::temporary &&
          !dense_.contains(part.id)) {
        nestings_[part.id] = nesting;
      } else {
        plan_.launches.push_back({kernels::Copy{.x = part, .y = nested_like(part, nesting)}, label});
      }
    }
  }

  Place locate(int id) {
    Place& place = plan_.places[id];
    if (place.storage >= 0) return place;
    if (const std::optional<Nesting>& nesting = nestings_[id]) {
      const Place outer = locate(nesting->outer);
      return place = {outer.storage, nesting->region.inside(outer.region)};
    }
    const View view = Tensor(graph_, id);
    plan_.storages.push_back({graph_.value(id), view.elements() * size_of(view.dtype)});
    strides_.push_back(view.c);
    return place = {static_cast<int>(plan_.storages.size()) - 1, whole(view)};
  }

  Graph& graph_;
  Plan plan_;
  std::set<int> dense_;
  std::vector<std::optional<Nesting>> nestings_;  ///< By value.
  std::vector<int> strides_;                      ///< By storage.
};

}  // namespace

Plan place(Graph& graph, bool in_place) { return Placer(graph).run(in_place); }

}  // namespace pmc::planner
