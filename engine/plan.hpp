#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pmc/engine/device.hpp"
#include "pmc/engine/graph.hpp"
#include "pmc/engine/ranks.hpp"

namespace pmc {

/// A block of memory that holds one dense tensor, of which other values may be parts, or a launch's workspace.
struct Storage {
  Value value;  ///< Its role says who provides it: temporaries share the arena, and the rest are bound by name.
  std::size_t bytes = 0;
  std::size_t offset = 0;  ///< Into the arena.
};

/// Where a value lives.
struct Place {
  int storage = -1;
  TensorRegion region;
};

struct Launch {
  kernels::Kernel kernel;  ///< With its strides, and without addresses.
  std::string label;
  kernels::Routine routine;
  int workspace = -1;      ///< A storage, if the routine needs one.
  std::vector<int> after;  ///< As in Task.
};

/// A compiled graph. It holds no memory: see Executable.
struct Plan {
  std::vector<Launch> launches;  ///< In an order in which they can run.
  std::vector<Storage> storages;
  std::vector<Place> places;  ///< By View::id.
  std::size_t arena_bytes = 0;

  /// Kernel launches and library calls in one run.
  int launch_count() const;
  /// The same, along the longest chain of dependencies.
  int critical_path() const;
  /// For each launch, the largest sum of `cost` along a chain that ends with it.
  std::vector<double> finish_times(const std::function<double(const Launch&)>& cost) const;
  kernels::Work work() const;
};

struct CompileOptions {
  /// Off, every op is a kernel of its own and every concatenation copies. The results are the same, to rounding.
  bool fuse = true;
  /// For a graph with mean_over_ranks. They outlive the plan.
  Ranks* ranks = nullptr;
};

/// Plans a graph for a device, and throws Error if the device cannot run it. A GPU times its candidate kernels here.
/// Only work that leads to state or to a parameter's update is kept. The device outlives the plan.
///
/// prune and share -> fuse -> place -> order -> choose routines -> merge -> dependencies -> memory
Plan compile(Graph graph, Device& device, const CompileOptions& options = {});

}  // namespace pmc
