#pragma once

#include <cstdint>
#include <vector>

#include "pmc/engine/plan.hpp"

// The steps that turn a graph into a plan, in the order in which compile() takes them.

namespace pmc::planner {

/// Gives every value a place, and makes a launch of every kernel. Slices vanish. So do concatenations if `in_place`,
/// except for the parts that already live elsewhere, which are copied. A value that a kernel needs dense is copied
/// out of its slice, or into its concatenation.
Plan place(Graph& graph, bool in_place);

struct Access {
  Place place;
  bool writes = false;
};
/// Leaves out the workspace, which no other launch touches.
std::vector<Access> accesses_of(const Plan& plan, Launch& launch);

/// Moves each launch that changes state or a parameter to the earliest point at which its operands are ready and all
/// readers of the old values have run. Gradients and activations are then freed as the backward pass goes.
void order_effects(Plan& plan);

/// For a device that runs one launch at a time. Of the launches that are ready, one that frees as much memory as it
/// takes goes first, and otherwise the latest. So each loss's branch runs forward and backward before the next begins.
void order_for_memory(Plan& plan);

/// For such a device too. A large value that is spread out from small ones, as a generator's input is from the crops,
/// is made again for the backward pass, and not kept through the peak.
void recompute_cheap_values(Plan& plan);

/// Offers the device launches that it could run as one, and replaces those that it takes. No chain grows longer.
void merge_launches(Plan& plan, Device& device);

class LaunchSet {
 public:
  explicit LaunchSet(std::size_t launches) : words_((launches + 63) / 64) {}

  void insert(int launch) { words_[launch / 64] |= std::uint64_t{1} << (launch % 64); }
  bool contains(int launch) const { return ((words_[launch / 64] >> (launch % 64)) & 1U) != 0; }
  LaunchSet& operator|=(const LaunchSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }
  LaunchSet& operator&=(const LaunchSet& other) {
    for (std::size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
    return *this;
  }

 private:
  std::vector<std::uint64_t> words_;
};

/// Sets Launch::after from the regions that launches touch or, if they never `overlap`, to the launch before.
/// Returns, for each launch, all those that are sure to have finished when it starts.
std::vector<LaunchSet> find_dependencies(Plan& plan, bool overlap);

/// Lays the temporaries out in the arena. Two share memory only if the dependencies already order all their uses, so
/// that reuse never costs concurrency.
void assign_memory(Plan& plan, const std::vector<LaunchSet>& ancestors);

}  // namespace pmc::planner
