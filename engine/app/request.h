#pragma once

#include <filesystem>
#include <stop_token>

#include "engine/model/run.h"
#include "engine/model/shard.h"

namespace opscope {

/// What to measure, and where to store it.
struct RunRequest {
  DeviceInfo device;
  std::vector<Case> cases;
  RunSettings settings;
  std::string label;
  std::filesystem::path history;
  std::optional<ShardChoice> shard;
  /// If not 0, the stored run to go on with, in place of a new one with `cases`.
  std::int64_t resumes = 0;
  /// In place of each case, one for each algorithm that its implementation has.
  bool explores = false;
};

// These look at the run's device, which for a server takes a while. They throw an InputError if it
// cannot be had or is not as it was, and Stopped.
/// A new run of the same cases with the same settings.
RunRequest request_to_repeat(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop = {});
/// Some of its cases, for twice as long.
RunRequest request_to_measure_again(const Run& run, std::vector<Case> cases,
                                    const std::filesystem::path& history,
                                    const std::stop_token& stop = {});
/// The rest of a stopped or interrupted run.
RunRequest request_to_resume(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop = {});

}  // namespace opscope
