#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "pmc/engine/executable.hpp"

namespace pmc {

/// A graph's weights and Adam's moments on a device, in one flat block that starts as zeros.
/// Values go in and out in PyTorch's layouts, without padding. An unknown name or a wrong count throws Error.
/// The device outlives it.
class ParameterStore {
 public:
  /// Make it once the graph is whole, updates included. `load`, if any, is called on the new store.
  ParameterStore(Device& device, const Graph& graph, const std::function<void(ParameterStore&)>& load = {});

  static std::size_t bytes_for(const Graph& graph);

  const std::map<std::string, Parameter>& parameters() const { return parameters_; }
  bool has(const std::string& name, Slot slot) const { return bindings_.contains(slot_name(name, slot)); }
  /// Whether the graph trains the parameter, so that it has moments.
  bool trains(const std::string& name) const { return has(name, Slot::mean); }
  /// For the executables of this graph, or of any other that uses some of the same parameters.
  const Bindings& bindings() const { return bindings_; }

  /// How many threads may read or write different arrays at once.
  /// More than four would only wait for the largest array.
  int threads() const { return std::min(device_.threads(), 4); }

  /// Setting a master weight sets its rounded copy too.
  void set(const std::string& name, std::span<const float> values, Slot slot = Slot::master);
  /// Sets a weight to an array of the same parameter in another store.
  void copy(const std::string& name, const ParameterStore& source, Slot slot);
  std::vector<float> get(const std::string& name, Slot slot = Slot::master) const;
  /// The quick half of get(), which Parameter::to_file completes.
  std::vector<float> stored(const std::string& name, Slot slot) const;
  /// Gives every rank all the values of rank 0.
  void broadcast(Ranks& ranks);

  /// Draws a weight's initial values, which depend on the seed and its name alone.
  void initialize(const std::string& name, std::uint64_t seed);
  void initialize(std::uint64_t seed);

 private:
  const Parameter& parameter(const std::string& name, Slot slot) const;
  /// Lets `fill` write an array's stored values: in place on a CPU, and otherwise into zeros that are then uploaded.
  void write(const std::string& name, Slot slot, const std::function<void(std::span<float>)>& fill);
  void read(const std::string& name, Slot slot, std::span<float> stored) const;
  DType dtype_of(Slot slot) const { return slot == Slot::rounded ? compute_ : wide_type(compute_); }

  Device& device_;
  DType compute_;
  std::map<std::string, Parameter> parameters_;
  Buffer memory_;
  Bindings bindings_;
};

}  // namespace pmc
