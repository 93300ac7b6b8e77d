#include "core/control_groups.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

#include "core/text.hpp"

namespace wavefold {
namespace {

/// The folders of the process's groups and of all above them. In a container only some of them exist.
std::vector<std::filesystem::path> groups_with(std::string_view controller,
                                               const std::filesystem::path& root) {
  std::vector<std::filesystem::path> folders;
  std::ifstream membership(root / "proc/self/cgroup");
  for (std::string number, controllers, group; std::getline(membership, number, ':') &&
                                               std::getline(membership, controllers, ':') &&
                                               std::getline(membership, group);) {
    // Version 2 has one tree, and version 1 has one for each controller.
    if (!controllers.empty() && std::ranges::count(words_of(controllers, ","), controller) == 0) continue;
    const auto tree = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
    for (auto own = std::filesystem::path(group).relative_path();; own = own.parent_path()) {
      folders.push_back(tree / own);
      if (own.empty()) break;
    }
  }
  return folders;
}

}  // namespace

std::optional<double> read_number(const std::filesystem::path& file, std::string_view key) {
  std::ifstream in(file);
  for (std::string word; !key.empty() && in >> word && word != key;) {
    in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  double number = 0;
  return in >> number ? std::optional(number) : std::nullopt;
}

double memory_left_in_groups(const std::filesystem::path& root) {
  double least = INFINITY;
  for (const auto& group : groups_with("memory", root)) {
    for (const auto& [file, prefix] : {std::pair{"memory.max", ""}, {"memory.limit_in_bytes", "total_"}}) {
      const auto limit = read_number(group / file);
      if (!limit) continue;
      double in_use = 0;
      for (const char* list : {"active_anon", "inactive_anon", "unevictable"})
        in_use += read_number(group / "memory.stat", std::string(prefix) + list).value_or(0);
      least = std::min(least, *limit - in_use);
    }
  }
  return least;
}

double cores_of_groups(const std::filesystem::path& root) {
  double least = INFINITY;
  for (const auto& group : groups_with("cpu", root)) {
    double quota = 0;
    double period = 0;
    if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
      quota = read_number(group / "cpu.cfs_quota_us").value_or(0);
      period = read_number(group / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) least = std::min(least, quota / period);
  }
  return least;
}

}  // namespace wavefold
