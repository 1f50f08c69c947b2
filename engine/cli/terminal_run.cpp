#include "engine/cli/terminal_run.h"

#include <fmt/format.h>

#include <iostream>

#include "engine/base/errors.h"
#include "engine/base/units.h"
#include "engine/cli/output.h"
#include "engine/cli/progress_line.h"
#include "engine/measure/budget.h"

namespace opscope {

TerminalRun::TerminalRun()
    : signals_([this] {
        stop_.request_stop();
        std::cerr << "\nStopping.\n";
      }) {}

RecordedRun TerminalRun::record(const RunRequest& request) const {
  const ProgressLine line;
  std::vector<Case> cases;
  RecordingObserver observer;
  observer.on_start = [&](const Run& run) {
    cases = run.cases;
    const std::vector<Case> left = run.cases_at(run.unfinished());
    say(fmt::format(
        "Run {} on {} ({}): {}; memory budget {}", run.info.id,
        (run.info.host.empty() ? "" : run.info.host + "'s ") + request.device.id,
        request.device.name,
        describe(estimate_run(left, request.device, request.settings), left.size()),
        format_bytes(
            memory_budget(request.settings, 0, request.device.host_memory_bytes).shared.host)));
  };
  observer.on_progress = [&](const Progress& now) { line.show(now, cases[now.position].name); };
  observer.on_shared_device = [&] {
    line.clear();
    say(fmt::format("Warning: {}", shared_device_warning));
  };
  return record_run(request, observer, stop_.get_token());
}

int TerminalRun::record_and_print(const Arguments& arguments, const RunRequest& request) const {
  const RecordedRun recorded = record(request);
  print_run(arguments, recorded.run);
  return exit_status_of(recorded);
}

int exit_status_of(const RecordedRun& recorded) {
  if (!recorded.save_error.empty()) {
    throw InputError(recorded.save_error +
                     ". The output above is complete, but the history is not");
  }
  if (!recorded.interruption.empty()) {
    throw std::runtime_error(recorded.interruption);
  }
  if (recorded.run.info.failures > 0) {
    return exit_failed;
  }
  return recorded.run.unfinished().empty() ? exit_ok : exit_stopped;
}

}  // namespace opscope
