#include "engine/app/recorder.h"

#include <set>

#include "engine/analysis/roofline.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/catalog/studies.h"
#include "engine/history/history.h"
#include "engine/model/fill.h"
#include "engine/supervisor/machines.h"

namespace opscope {
namespace {

Ceilings ceilings_for(Session& session, const Run& run) {
  std::vector<Dtype> dtypes{Dtype::f32};
  for (const Case& one : run.cases) {
    add_once(dtypes, one.problem.dtype);
  }
  return session.measure_ceilings(dtypes);
}

Run start_run(History& history, Session& session, const RunRequest& request) {
  if (request.resumes != 0) {
    return history.reopen_run(request.resumes);
  }
  RunSettings settings = request.settings;
  if (!settings.fill.empty()) {
    settings.fill = find_fill(settings.fill).name;
  }
  const auto algorithms = [&](const Case& one) { return session.algorithms(one); };
  Run run = make_run(request.device, session.threads(),
                     request.explores ? each_algorithm(algorithms, request.cases) : request.cases,
                     settings, request.label);
  if (request.shard) {
    keep_shard(run, *request.shard);
  }
  run.info.ceilings = ceilings_for(session, run);
  history.begin_run(run);
  return run;
}

}  // namespace

RecordedRun record_run(const RunRequest& request, const RecordingObserver& observer,
                       const std::stop_token& stop) {
  return record_run(*open_session(request.device, request.settings, stop), request, observer);
}

RecordedRun record_run(Session& session, const RunRequest& request,
                       const RecordingObserver& observer) {
  History history(request.history, History::Access::write);
  RecordedRun recorded{start_run(history, session, request)};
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
    if (result.timing && session.is_shared() && disturbed.insert(position).second &&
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
  bool whole = false;
  const auto interrupt = [&](const std::exception& error) {
    if (!whole) {
      recorded.interruption =
          std::string(error.what()) + ". The results so far are kept, and the run can be resumed";
    }
  };
  try {
    const Stopwatch watch;
    whole = session.measure(cases, {on_result, on_progress});
    // The machine may have been busy, or its clocks low, at the start.
    constexpr double long_enough_s = 2;
    if (whole && watch.seconds() > long_enough_s) {
      raise_ceilings(run.info.ceilings, ceilings_for(session, run));
    }
  } catch (const ConnectionLost& error) {
    interrupt(error);
  } catch (const DeviceLost& error) {
    interrupt(error);
  }
  const bool lacks_shards =
      run.info.shards.size() > 1 && std::ssize(run.info.shards) < run.info.shard_count;
  run.info.state = whole && !lacks_shards ? RunState::finished : RunState::stopped;
  if (!recorded.interruption.empty()) {
    run.info.state = RunState::interrupted;
  }
  run.info.ended_at = utc_now();
  save([&] { history.end_run(run.info); });
  return recorded;
}

}  // namespace opscope
