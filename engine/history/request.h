#pragma once

#include <filesystem>

#include "engine/measure/run.h"
#include "engine/measure/shard.h"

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

// These throw an InputError if the run's device is not here, or not as it was.
/// A new run of the same cases with the same settings.
RunRequest request_to_repeat(const Run& run, const std::filesystem::path& history);
/// Some of its cases, for twice as long.
RunRequest request_to_measure_again(const Run& run, std::vector<Case> cases,
                                    const std::filesystem::path& history);
/// The rest of a stopped or interrupted run.
RunRequest request_to_resume(const Run& run, const std::filesystem::path& history);

/// Gives the process the run's `--isa`, if it had one. Call it before any device is looked at.
void hold_to_isa_of(const RunInfo& info);

}  // namespace opscope
