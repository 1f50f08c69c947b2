#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace opscope {

// `root` is where /proc and /sys are looked for.

/// The bytes that this process can still take: the least of the machine's available memory, the
/// room left in each enclosing control group (v1 or v2), and the room under its own `ulimit`s.
std::int64_t available_host_memory(const std::filesystem::path& root = "/");

/// How many cores' worth of CPU time the enclosing control groups allow, if they limit it.
std::optional<double> cpu_quota(const std::filesystem::path& root = "/");

}  // namespace opscope
