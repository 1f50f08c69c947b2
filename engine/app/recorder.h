#pragma once

#include <functional>
#include <stop_token>

#include "engine/app/request.h"
#include "engine/supervisor/session.h"

namespace opscope {

struct RecordedRun {
  Run run;
  /// Why the history lacks some of it. Empty if it is whole. `run` has everything either way.
  std::string save_error;
  /// Why its device or its server could no longer be reached. Empty if it could.
  std::string interruption;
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
/// Throws only before the run has started: Stopped, if that came first.
RecordedRun record_run(const RunRequest& request, const RecordingObserver& observer = {},
                       const std::stop_token& stop = {});
/// On a device that is open already.
RecordedRun record_run(Session& session, const RunRequest& request,
                       const RecordingObserver& observer = {});

}  // namespace opscope
