#include "engine/base/host_limits.h"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <sstream>
#include <string>
#include <vector>

#include "engine/base/names.h"
#include "engine/base/text.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// The number that starts the file. Empty for a missing file and for "max".
std::optional<std::int64_t> first_number(const fs::path& path) {
  std::int64_t value = 0;
  return std::ifstream(path) >> value ? std::optional(value) : std::nullopt;
}

/// The number after `label` in a file of "label number" lines.
std::optional<std::int64_t> labelled_number(const fs::path& path, std::string_view label) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::string word;
    std::int64_t value = 0;
    if (std::istringstream(line) >> word >> value && word == label) {
      return value;
    }
  }
  return std::nullopt;
}

/// The folders of this process's control group and of all its ancestors, in v2's one hierarchy and
/// in v1's hierarchy for `controller`. A container sees only some of them.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream file(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(file, id, ':') && std::getline(file, controllers, ':') &&
         std::getline(file, group)) {
    if (controllers.empty() || contains(split(controllers, ','), controller)) {
      fs::path folder = root / "sys/fs/cgroup" / (controllers.empty() ? "" : controller);
      folders.push_back(folder);
      for (const fs::path& part : fs::path(group).relative_path()) {
        folders.push_back(folder /= part);
      }
    }
  }
  return folders;
}

struct MemoryFiles {
  const char* limit;
  const char* usage;
  const char* stat_prefix;
};

std::optional<std::int64_t> room_in_cgroup(const fs::path& folder, const MemoryFiles& files) {
  const std::optional<std::int64_t> limit = first_number(folder / files.limit);
  if (!limit) {
    return std::nullopt;
  }
  std::int64_t used = first_number(folder / files.usage).value_or(0);
  for (const std::string cache : {"inactive_file", "active_file"}) {  // These are given back.
    used -= labelled_number(folder / "memory.stat", files.stat_prefix + cache).value_or(0);
  }
  return *limit - std::max<std::int64_t>(used, 0);
}

std::optional<std::int64_t> room_under_ulimit(const fs::path& root, int resource,
                                              std::string_view usage_label) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(limit.rlim_cur) -
         1024 * labelled_number(root / "proc/self/status", usage_label).value_or(0);
}

}  // namespace

std::int64_t available_host_memory(const fs::path& root) {
  std::int64_t room = std::numeric_limits<std::int64_t>::max();
  const auto lower_to = [&](std::optional<std::int64_t> bytes) {
    room = std::min(room, bytes.value_or(room));
  };
  if (const auto kibibytes = labelled_number(root / "proc/meminfo", "MemAvailable:")) {
    lower_to(*kibibytes * 1024);
  }
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    lower_to(room_in_cgroup(folder, {"memory.max", "memory.current", ""}));
    lower_to(room_in_cgroup(folder, {"memory.limit_in_bytes", "memory.usage_in_bytes", "total_"}));
  }
  lower_to(room_under_ulimit(root, RLIMIT_AS, "VmSize:"));
  lower_to(room_under_ulimit(root, RLIMIT_DATA, "VmData:"));
  return std::max<std::int64_t>(room, 0);
}

std::optional<double> cpu_quota(const fs::path& root) {
  std::optional<double> cores;
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
      quota = first_number(folder / "cpu.cfs_quota_us").value_or(0);
      period = first_number(folder / "cpu.cfs_period_us").value_or(0);
    }
    if (quota > 0 && period > 0) {
      const double here = static_cast<double>(quota) / static_cast<double>(period);
      cores = std::min(here, cores.value_or(here));
    }
  }
  return cores;
}

}  // namespace opscope
