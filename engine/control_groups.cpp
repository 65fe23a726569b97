#include "pmc/engine/control_groups.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <optional>

namespace pmc {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kKiB = 1024;

/// The number that follows the word `key` in a file or, with no key, starts it. Version 2's "max" is no number.
std::optional<std::size_t> number_in(const fs::path& path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  std::size_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

std::size_t left(std::size_t limit, std::size_t used) { return limit - std::min(limit, used); }

}  // namespace

std::vector<fs::path> control_groups(const std::string& controller, const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') && std::getline(groups, path)) {
    const bool unified = controllers.empty();
    if (!unified && !("," + controllers + ",").contains("," + controller + ",")) continue;
    const fs::path mount = root / "sys/fs/cgroup" / (unified ? "" : controller);
    // A container may see its own group at the mount's top, whatever the path says.
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

std::size_t available_shared_bytes(const fs::path& root) {
  std::size_t least = number_in(root / "proc/meminfo", "MemAvailable:").value_or(SIZE_MAX / kKiB) * kKiB;
  for (const fs::path& group : control_groups("memory", root)) {
    for (const auto& [limit, used] : {std::pair{"memory.max", "anon"}, {"memory.limit_in_bytes", "total_rss"}}) {
      if (const auto bytes = number_in(group / limit)) {
        least = std::min(least, left(*bytes, number_in(group / "memory.stat", used).value_or(0)));
      }
    }
  }
  return least;
}

std::size_t available_host_bytes(const fs::path& root) {
  // Threads' stacks and heaps take address space that they never touch.
  constexpr std::size_t kUntouchedBytes = std::size_t{256} << 20U;
  rlimit space{};
  getrlimit(RLIMIT_AS, &space);
  return std::min(
      available_shared_bytes(root),
      left(space.rlim_cur, number_in(root / "proc/self/status", "VmSize:").value_or(0) * kKiB + kUntouchedBytes));
}

}  // namespace pmc
