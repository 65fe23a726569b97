#include <algorithm>
#include <map>

#include "pmc/engine/planner/planner.hpp"

namespace pmc::planner {
namespace {

using namespace kernels;

/// One sweep of one rule over a plan. The rule sees the dependencies from before it, and merges a launch at most once.
class Sweep {
 public:
  Sweep(Plan& plan, Device& device) : plan_(plan), device_(device), merged_(plan.launches.size()) {
    find_dependencies(plan, true);
    const std::vector<double> ends = plan.finish_times([](const Launch& launch) { return launch.routine.launches; });
    for (int i = 0; i < count(); ++i) {
      starts_.push_back(static_cast<int>(ends[i]) - launch(i).routine.launches);
      order_.push_back(i);
    }
    std::ranges::stable_sort(order_, {}, [&](int i) { return starts_[i]; });
  }

  Plan& plan() const { return plan_; }
  int count() const { return static_cast<int>(plan_.launches.size()); }
  Launch& launch(int i) const { return plan_.launches[i]; }
  const Place& place(const View& view) const { return plan_.places[view.id]; }
  /// How many launches lie on the longest chain before it. No chain joins two launches with the same start.
  int start(int i) const { return starts_[i]; }
  /// By start.
  const std::vector<int>& order() const { return order_; }

  /// The launch that `i` could join, since it waits for no other. Otherwise -1.
  int sole_predecessor(int i) const {
    const std::vector<int>& after = launch(i).after;
    return after.size() == 1 && !merged_[i] && !merged_[after[0]] ? after[0] : -1;
  }

  /// If the device takes `kernel`, it replaces the group, where the group's `host` stood.
  void offer(const std::vector<int>& group, int host, const Kernel& kernel) {
    const std::optional<Routine> routine = group.size() > 1 ? device_.merge(kernel) : std::nullopt;
    if (!routine) return;
    std::vector<std::string> labels;
    std::string label;
    for (const int i : group) {
      merged_[i] = true;
      if (i != host) std::erase(order_, i);
      if (std::ranges::find(labels, launch(i).label) != labels.end()) continue;
      label += (labels.empty() ? "" : " + ") + launch(i).label;
      labels.push_back(launch(i).label);
    }
    launch(host) = {kernel, label, *routine};
  }

  void offer_parts(const std::vector<int>& group, int host) {
    Merged merged;
    for (const int i : group) std::ranges::copy(parts_of(launch(i).kernel), std::back_inserter(merged.parts));
    offer(group, host, merged);
  }

  void finish() {
    std::vector<Launch> kept;
    kept.reserve(order_.size());
    for (const int i : order_) kept.push_back(std::move(launch(i)));
    plan_.launches = std::move(kept);
  }

 private:
  Plan& plan_;
  Device& device_;
  std::vector<bool> merged_;
  std::vector<int> starts_, order_;
};

/// Two data gradients, of which one only serves as the other's addend, become one sum.
void add_data_gradients(Sweep& sweep) {
  std::vector<int> uses(sweep.plan().storages.size());
  for (Launch& launch : sweep.plan().launches) {
    for (const Access& access : accesses_of(sweep.plan(), launch)) ++uses[access.place.storage];
  }
  for (int i = 0; i < sweep.count(); ++i) {
    const int before = sweep.sole_predecessor(i);
    if (before < 0) continue;
    const auto* first = std::get_if<ConvDataGradient>(&sweep.launch(before).kernel);
    const auto* last = std::get_if<ConvDataGradient>(&sweep.launch(i).kernel);
    if (first == nullptr || last == nullptr || first->dx.id != last->epilogue.addend.id) continue;
    if (uses[sweep.place(first->dx).storage] != 2 || first->epilogue != Epilogue{.addend = first->epilogue.addend})
      continue;
    if (first->geometry.stride != 1 || last->geometry.stride != 1) continue;
    ConvDataGradient sum = *last;
    sum.epilogue.addend = first->epilogue.addend;
    sum.second = {first->dy, first->filter, first->geometry};
    sweep.offer({before, i}, before, sum);
  }
}

/// A follower joins the convolution whose result it reads.
void attach_followers(Sweep& sweep) {
  for (int i = 0; i < sweep.count(); ++i) {
    const int before = sweep.sole_predecessor(i);
    if (before < 0) continue;
    const View *written = convolved_map(sweep.launch(before).kernel), *read = followed_map(sweep.launch(i).kernel);
    if (written == nullptr || read == nullptr) continue;
    const Place &all = sweep.place(*written), &part = sweep.place(*read);
    TensorRegion first_channels = all.region;
    first_channels.channels = std::min(all.region.channels, part.region.channels);
    if (all.storage == part.storage && part.region == first_channels) sweep.offer_parts({before, i}, before);
  }
}

/// Convolutions that start together share a launch if they read the same map, or are alike in shape. Others stay apart,
/// so that a short one on the critical path never waits for a long one beside it.
void set_side_by_side(Sweep& sweep) {
  const auto belong_together = [&](int one, int other) {
    std::vector<Kernel> a = parts_of(sweep.launch(one).kernel), b = parts_of(sweep.launch(other).kernel);
    if (a.size() != b.size() || a[0].index() != b[0].index()) return false;
    const std::vector<View*> ours = operands_of(a[0]).reads, theirs = operands_of(b[0]).reads;
    const auto alike = [&](int i) {
      return ours[i]->n == theirs[i]->n && ours[i]->elements() == theirs[i]->elements();
    };
    return ours[0]->id == theirs[0]->id || (alike(0) && alike(1));
  };
  std::map<int, std::vector<std::vector<int>>> groups_by_start;
  for (int i = 0; i < sweep.count(); ++i) {
    if (convolved_map(parts_of(sweep.launch(i).kernel)[0]) == nullptr) continue;
    std::vector<std::vector<int>>& groups = groups_by_start[sweep.start(i)];
    const auto home = std::ranges::find_if(groups, [&](const std::vector<int>& group) {
      return group.size() < Merged::kMaxConvolutions && belong_together(group[0], i);
    });
    (home != groups.end() ? *home : groups.emplace_back()).push_back(i);
  }
  for (const auto& [start, groups] : groups_by_start) {
    for (const std::vector<int>& group : groups) sweep.offer_parts(group, group[0]);
  }
}

/// Nothing waits for a weight's update, so it can wait for its neighbours and share their launch.
void gather_updates(Sweep& sweep) {
  // In launches. The card should have updates to work on all through the backward pass.
  constexpr int kLongestWait = 12;
  std::vector<bool> awaited(sweep.count());
  for (const Launch& launch : sweep.plan().launches) {
    for (const int earlier : launch.after) awaited[earlier] = true;
  }
  std::vector<std::vector<int>> groups;
  for (const int i : sweep.order()) {
    const Kernel& kernel = sweep.launch(i).kernel;
    const bool is_gradient =
        std::holds_alternative<ConvWeightGradient>(kernel) || std::holds_alternative<BiasGradient>(kernel);
    if (!is_gradient || awaited[i] || sweep.launch(i).routine.launches > 1) continue;
    const auto same_kind = [&](int other) { return sweep.launch(other).kernel.index() == kernel.index(); };
    const auto home = std::ranges::find_if(groups, [&](const std::vector<int>& group) {
      return sweep.start(i) - sweep.start(group[0]) <= kLongestWait &&
             std::ranges::count_if(group, same_kind) < Merged::kMaxGradients;
    });
    (home != groups.end() ? *home : groups.emplace_back()).push_back(i);
  }
  for (const std::vector<int>& group : groups) sweep.offer_parts(group, group.back());
}

}  // namespace

void merge_launches(Plan& plan, Device& device) {
  for (const auto rule : {add_data_gradients, attach_followers, set_side_by_side, gather_updates}) {
    Sweep sweep(plan, device);
    rule(sweep);
    sweep.finish();
  }
}

}  // namespace pmc::planner
