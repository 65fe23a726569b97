#include <algorithm>
#include <numeric>
#include <set>

#include "pmc/engine/planner/planner.hpp"
#include "pmc/kernels/error.hpp"
#include "pmc/kernels/format.hpp"

namespace pmc::planner {
namespace {

/// Who touched each storage, and where.
class AccessLog {
 public:
  explicit AccessLog(const Plan& plan) : entries_(plan.storages.size()) {}

  void add(int launch, const std::vector<Access>& accesses) {
    for (const Access& access : accesses) entries_[access.place.storage].push_back({launch, access});
  }

  /// The logged launches that cannot run at the same time as these accesses, latest first.
  std::vector<int> conflicts(const std::vector<Access>& accesses) const {
    std::vector<int> launches;
    for (const Access& access : accesses) {
      for (const auto& [launch, logged] : entries_[access.place.storage]) {
        const bool overlap = !intersect(access.place.region, logged.place.region).empty();
        if (overlap && (access.writes || logged.writes)) launches.push_back(launch);
      }
    }
    std::ranges::sort(launches, std::greater());
    return launches;
  }

 private:
  std::vector<std::vector<std::pair<int, Access>>> entries_;
};

void reorder(Plan& plan, const std::vector<int>& order) {
  std::vector<Launch> launches;
  launches.reserve(order.size());
  for (const int i : order) launches.push_back(std::move(plan.launches[i]));
  plan.launches = std::move(launches);
}

}  // namespace

std::vector<Access> accesses_of(const Plan& plan, Launch& launch) {
  const Operands operands = kernels::operands_of(launch.kernel);
  std::vector<Access> accesses;
  accesses.reserve(operands.reads.size() + operands.writes.size() + operands.updates.size());
  for (const View* view : operands.reads) accesses.push_back({plan.places[view->id], false});
  for (const View* view : operands.writes) accesses.push_back({plan.places[view->id], true});
  for (const View* view : operands.updates) accesses.push_back({plan.places[view->id], true});
  return accesses;
}

void order_effects(Plan& plan) {
  const int count = static_cast<int>(plan.launches.size());
  const auto is_effect = [&](const Access& access) {
    return access.writes && plan.storages[access.place.storage].value.role != Role::temporary;
  };
  AccessLog pure(plan), effects(plan);
  std::vector<int> effect_launches;
  for (int i = 0; i < count; ++i) {
    const std::vector<Access> accesses = accesses_of(plan, plan.launches[i]);
    if (std::ranges::none_of(accesses, is_effect)) {
      pure.add(i, accesses);
      continue;
    }
    if (const std::vector<int> others = effects.conflicts(accesses); !others.empty()) {
      throw Error(formatted("compile: {} and {} change the same state, or one stores what the other changes",
                            plan.launches[others.front()].label, plan.launches[i].label));
    }
    effects.add(i, accesses);
    effect_launches.push_back(i);
  }

  // Pure launch i sorts as 2i, and an effect right behind the last one that it conflicts with.
  std::vector<int> keys(count), order(count);
  for (int i = 0; i < count; ++i) keys[i] = 2 * i;
  for (const int i : effect_launches) {
    const std::vector<int> before = pure.conflicts(accesses_of(plan, plan.launches[i]));
    keys[i] = before.empty() ? -1 : 2 * before.front() + 1;
  }
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) { return keys[i]; });
  reorder(plan, order);
}

void order_for_memory(Plan& plan) {
  const int count = static_cast<int>(plan.launches.size());
  std::vector<std::vector<int>> followers(count);
  std::vector<std::set<int>> temporaries(count);
  std::vector<int> waits(count), users_left(plan.storages.size()), order;
  std::vector<bool> live(plan.storages.size());
  std::set<int> ready;
  AccessLog log(plan);
  for (int i = 0; i < count; ++i) {
    const std::vector<Access> accesses = accesses_of(plan, plan.launches[i]);
    for (const int earlier : log.conflicts(accesses)) followers[earlier].push_back(i), ++waits[i];
    log.add(i, accesses);
    if (waits[i] == 0) ready.insert(i);
    for (const Access& access : accesses) {
      const int storage = access.place.storage;
      if (plan.storages[storage].value.role == Role::temporary && temporaries[i].insert(storage).second)
        ++users_left[storage];
    }
  }

  const auto adds_no_memory = [&](int launch) {
    std::size_t taken = 0, freed = 0;
    for (const int storage : temporaries[launch]) {
      if (!live[storage]) taken += plan.storages[storage].bytes;
      if (users_left[storage] == 1) freed += plan.storages[storage].bytes;
    }
    return taken <= freed;
  };
  while (!ready.empty()) {
    const auto cheap = std::ranges::find_if(ready, adds_no_memory);
    const int next = order.emplace_back(cheap != ready.end() ? *cheap : *ready.rbegin());
    ready.erase(next);
    for (const int storage : temporaries[next]) live[storage] = true, --users_left[storage];
    for (const int follower : followers[next]) {
      if (--waits[follower] == 0) ready.insert(follower);
    }
  }
  reorder(plan, order);
}

std::vector<LaunchSet> find_dependencies(Plan& plan, bool overlap) {
  std::vector<LaunchSet> ancestors(plan.launches.size(), LaunchSet(plan.launches.size()));
  AccessLog log(plan);
  for (int i = 0; i < std::ssize(plan.launches); ++i) {
    Launch& launch = plan.launches[i];
    const std::vector<Access> accesses = accesses_of(plan, launch);
    launch.after.clear();
    // Latest first, so that an edge which another implies is seen to be so.
    for (const int earlier : overlap || i == 0 ? log.conflicts(accesses) : std::vector{i - 1}) {
      if (ancestors[i].contains(earlier)) continue;
      launch.after.push_back(earlier);
      ancestors[i].insert(earlier);
      ancestors[i] |= ancestors[earlier];
    }
    log.add(i, accesses);
  }
  return ancestors;
}

}  // namespace pmc::planner
