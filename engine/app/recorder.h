#pragma once

#include <functional>
#include <stop_token>

#include "engine/app/request.h"
#include "engine/history/history.h"
#include "engine/supervisor/session.h"

namespace opscope {

struct RecordedRun {
  Run run;
  /// Why the history lacks some of it. Empty if it is whole. `run` has everything either way.
  std::string save_error;
  /// Why its device or its server could no longer be reached. Empty if it could.
  std::string interruption;
};

using TellWarning = std::function<void(std::string_view warning)>;

struct RecordingObserver : RunObserver {
  /// Once the run has an id.
  std::function<void(const Run&)> on_start = [](const auto&) {};
  TellWarning on_warning = [](auto) {};
  /// A run of more cases is returned without the rounds of its results. The history has it all.
  std::size_t most_cases_with_samples = SIZE_MAX;
};

/// What Run does, in the window and on the command line: opens the device and the history on the
/// calling thread, measures, and commits each result before `observer` hears of it.
/// Throws only before the run has started: Stopped, if that came first.
RecordedRun record_run(const RunRequest& request, const RecordingObserver& observer = {},
                       const std::stop_token& stop = {});
/// On a device that is open already.
RecordedRun record_run(Session& session, const RunRequest& request,
                       const RecordingObserver& observer = {}, const std::stop_token& stop = {});

struct PairedRecordingObserver : PairedObserver {
  /// Once the runs have their ids.
  std::function<void(const Sides<Run>&)> on_start = [](const auto&) {};
  TellWarning on_warning = [](auto) {};
};

/// The same for an A/B comparison, which is stored as two linked runs.
Sides<RecordedRun> record_paired(const PairedRequest& request,
                                 const PairedRecordingObserver& observer = {},
                                 const std::stop_token& stop = {});

}  // namespace opscope
