#include "engine/history/recorder.h"

#include <set>

#include "engine/backends/devices.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/catalog/studies.h"
#include "engine/history/byte_lock.h"
#include "engine/history/history.h"
#include "engine/measure/budget.h"
#include "engine/measure/fill.h"
#include "engine/measure/roofline.h"

namespace opscope {
namespace {

/// Tells all opscopes on this machine, whatever their history, that the device is in use. The lock
/// is on the folder for temporary files itself, so it leaves nothing behind.
class DeviceClaim {
 public:
  explicit DeviceClaim(const DeviceInfo& device) {
    // A GPU's number depends on CUDA_VISIBLE_DEVICES.
    const std::string name = device.bus_id.empty() ? device.id : device.bus_id;
    try {
      lock_.emplace(std::filesystem::temp_directory_path(),
                    static_cast<std::int64_t>(stable_hash("opscope " + name) >> 2U));
    } catch (const std::system_error&) {
      lock_.reset();  // A run is worth more than this warning.
    }
  }

  bool is_shared() const { return lock_ && lock_->is_shared(); }

 private:
  std::optional<ByteLock> lock_;
};

Ceilings ceilings_for(Device& device, const Run& run) {
  std::vector<Dtype> dtypes{Dtype::f32};
  for (const Case& one : run.cases) {
    add_once(dtypes, one.problem.dtype);
  }
  return device.measure_ceilings(dtypes,
                                 memory_budget(run.info.settings, device.free_memory()).single);
}

Run start_run(History& history, Device& device, const RunRequest& request) {
  if (request.resumes != 0) {
    return history.reopen_run(request.resumes);
  }
  RunSettings settings = request.settings;
  if (!settings.fill.empty()) {
    settings.fill = find_fill(settings.fill).name;
  }
  Run run =
      make_run(device, request.explores ? each_algorithm(device, request.cases) : request.cases,
               settings, request.label);
  if (request.shard) {
    keep_shard(run, *request.shard);
  }
  run.info.ceilings = ceilings_for(device, run);
  history.begin_run(run);
  return run;
}

}  // namespace

RecordedRun record_run(const RunRequest& request, const RecordingObserver& observer,
                       const std::stop_token& stop) {
  return record_run(*open_device(request.device, request.settings.device), request, observer, stop);
}

RecordedRun record_run(Device& device, const RunRequest& request, const RecordingObserver& observer,
                       const std::stop_token& stop) {
  History history(request.history, History::Access::write);
  const DeviceClaim claim(device.info());
  RecordedRun recorded{start_run(history, device, request)};
  Run& run = recorded.run;
  observer.on_start(run);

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
  const std::vector<std::size_t> positions = run.unfinished();
  const std::vector<Case> cases = run.cases_at(positions);
  std::set<std::size_t> disturbed;
  const auto on_result = [&](std::size_t index, Result result) {
    const std::size_t position = positions[index];
    if (result.timing && claim.is_shared() && disturbed.insert(position).second &&
        disturbed.size() == 1) {
      observer.on_shared_device();
    }
    if (disturbed.contains(position)) {
      result.warnings.emplace_back(shared_device_warning);
    }
    run.set_result(position, std::move(result));
    save([&] { history.save_result(run, position); });
    observer.on_result(position, *run.results[position]);
  };
  const auto on_progress = [&](Progress progress) {
    progress.position = positions[progress.position];
    observer.on_progress(progress);
  };
  const Stopwatch watch;
  const bool whole =
      measure_cases(device, cases, run.info.settings, {on_result, on_progress}, stop);

  // The machine may have been busy, or its clocks low, at the start.
  constexpr double long_enough_s = 2;
  if (whole && watch.seconds() > long_enough_s) {
    raise_ceilings(run.info.ceilings, ceilings_for(device, run));
  }
  const bool lacks_shards =
      run.info.shards.size() > 1 && std::ssize(run.info.shards) < run.info.shard_count;
  run.info.state = whole && !lacks_shards ? RunState::finished : RunState::stopped;
  if (const std::string fault = device.fault(); !fault.empty()) {
    run.info.state = RunState::interrupted;
    recorded.device_error =
        fault + ". The results so far are kept. Restart opscope to use the GPU again";
  }
  run.info.ended_at = utc_now();
  save([&] { history.end_run(run.info); });
  return recorded;
}

}  // namespace opscope
