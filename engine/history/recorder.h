#pragma once

#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/measure/run.h"
#include "engine/measure/runner.h"

namespace opscope {

struct RunRequest {
  DeviceInfo device;
  std::vector<Case> cases;
  RunSettings settings;
  std::string label;
  std::filesystem::path history;
};

struct RecordedRun {
  Run run;
  /// Why the history lacks some of it. Empty if it is whole. `run` has everything either way.
  std::string save_error;
};

/// What Run does, in the window and on the command line: opens the device and the history on the
/// calling thread, measures, and commits each result before `observer` hears of it.
/// `on_start` gets the run once it has an id. Throws only before that.
RecordedRun record_run(const RunRequest& request, const std::function<void(const Run&)>& on_start,
                       const RunObserver& observer, const std::stop_token& stop);

}  // namespace opscope
