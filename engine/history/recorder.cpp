#include "engine/history/recorder.h"

#include "engine/backends/devices.h"
#include "engine/base/errors.h"
#include "engine/history/history.h"
#include "engine/measure/fill.h"

namespace opscope {

RecordedRun record_run(const RunRequest& request, const std::function<void(const Run&)>& on_start,
                       const RunObserver& observer, const std::stop_token& stop) {
  RunSettings settings = request.settings;
  if (!settings.fill.empty()) {
    settings.fill = find_fill(settings.fill).name;
  }
  History history(request.history, History::Access::write);
  const std::unique_ptr<Device> device = open_device(request.device, settings.device);
  RecordedRun recorded{make_run(*device, request.cases, settings, request.label)};
  Run& run = recorded.run;
  history.begin_run(run);
  on_start(run);

  // After one failed write none is tried, so the stored run reads as interrupted, not as whole.
  const auto save = [&](const auto& write) {
    try {
      if (recorded.save_error.empty()) {
        write();
      }
    } catch (const InputError& error) {
      recorded.save_error = error.what();
    }
  };
  RunObserver saving = observer;
  saving.on_result = [&](std::size_t position, const Result& result) {
    run.set_result(position, result);
    save([&] { history.save_result(run, position); });
    observer.on_result(position, result);
  };
  const bool whole = measure_cases(*device, run.cases, settings, saving, stop);
  run.info.state = whole ? RunState::finished : RunState::stopped;
  run.info.ended_at = utc_now();
  save([&] { history.end_run(run.info); });
  return recorded;
}

}  // namespace opscope
