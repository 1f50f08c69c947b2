#include "engine/history/recorder.h"

#include <fmt/format.h>

#include <set>

#include "engine/backends/cpu/cpu_ceilings.h"
#include "engine/backends/cpu/cpu_device.h"
#include "engine/backends/devices.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/catalog/studies.h"
#include "engine/history/byte_lock.h"
#include "engine/history/history.h"
#include "engine/measure/differences.h"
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
  const std::int64_t budget = run.info.settings.memory_budget;
  if (device.info().id == "cpu" && budget > 0 && budget < cpu_ceilings_bytes(device.threads())) {
    return {};
  }
  std::vector<Dtype> dtypes{Dtype::f32};
  for (const Case& one : run.cases) {
    add_once(dtypes, one.problem.dtype);
  }
  return device.measure_ceilings(dtypes);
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

RunRequest request_to_repeat(const Run& run, const std::filesystem::path& history) {
  const RunInfo& info = run.info;
  const DeviceInfo device = find_device(info.device);
  const std::string& isa = info.settings.device.isa;
  if (!isa.empty() && device.id == "cpu" && device.record.at("simd") != isa) {
    throw InputError(fmt::format("run {} was held to {}; start with --isa {}", info.id, isa, isa));
  }
  return {device, run.cases, info.settings, info.label, history};
}

RunRequest request_to_measure_again(const Run& run, std::vector<Case> cases,
                                    const std::filesystem::path& history) {
  RunRequest request = request_to_repeat(run, history);
  if (request.device.name != run.info.device_name) {
    throw InputError(fmt::format("run {} was measured on {}, and {} is {} here", run.info.id,
                                 run.info.device_name, run.info.device, request.device.name));
  }
  request.cases = std::move(cases);
  request.settings.max_time_s = std::min(2 * request.settings.max_time_s, max_max_time_s);
  request.label = fmt::format("unclear cases of run {}", run.info.id);
  return request;
}

void hold_to_isa_of(const RunInfo& info) {
  if (!info.settings.device.isa.empty()) {
    limit_cpu_isa(info.settings.device.isa);
  }
}

RunRequest request_to_resume(const Run& run, const std::filesystem::path& history) {
  const RunInfo& info = run.info;
  if (run.unfinished().empty()) {
    throw InputError(fmt::format("run {} has measured all of its cases", info.id));
  }
  RunRequest request = request_to_repeat(run, history);
  for (const Difference& changed : differences_between(info.machine, request.device.record)) {
    if (!changed.b.empty()) {
      throw InputError(fmt::format("run {} was measured on another set-up ({}); repeat it instead",
                                   info.id, changed.describe()));
    }
  }
  request.resumes = info.id;
  return request;
}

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
