#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>

#include "engine/measure/run.h"
#include "engine/measure/runner.h"
#include "engine/measure/shard.h"

namespace opscope {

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

struct RecordedRun {
  Run run;
  /// Why the history lacks some of it. Empty if it is whole. `run` has everything either way.
  std::string save_error;
  /// Why the device could not go on, and what to do. Empty if it could.
  std::string device_error;
};

/// Also the warning of each result that was measured meanwhile.
inline constexpr std::string_view shared_device_warning =
    "shared device: another opscope is measuring on it too, so the times may be too long";

struct RecordingObserver : RunObserver {
  /// Once the run has an id.
  std::function<void(const Run&)> on_start = [](const auto&) {};
  /// Once, when it is first seen.
  std::function<void()> on_shared_device = [] {};
};

/// What Run does, in the window and on the command line: opens the device and the history on the
/// calling thread, measures, and commits each result before `observer` hears of it.
/// Throws only before the run has started.
RecordedRun record_run(const RunRequest& request, const RecordingObserver& observer = {},
                       const std::stop_token& stop = {});
/// On a device that is open already.
RecordedRun record_run(Device& device, const RunRequest& request,
                       const RecordingObserver& observer = {}, const std::stop_token& stop = {});

}  // namespace opscope
