#include "engine/app/recorder.h"

#include <fmt/format.h>

#include <set>

#include "engine/analysis/roofline.h"
#include "engine/app/commit.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/catalog/studies.h"
#include "engine/model/set_up/fill.h"
#include "engine/ops/table.h"
#include "engine/statistics/calm.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/workers/model_timer.h"

namespace opscope {
namespace {

std::string busy_warning(const Result& result) {
  if (result.is_from_gpu()) {
    return "another program is using the GPU, so some times may be marked as disturbed. Close that "
           "program; nvidia-smi names it";
  }
  return fmt::format(
      "another program is using the CPU, so some times may be marked as disturbed. Close that "
      "program{}",
      result.threads > 1 ? ", or measure with fewer threads" : "");
}

Warning shared_device_warning() {
  return {"shared device", "another opscope is measuring on it too, so the times may be too long"};
}

/// Tells of trouble on the measuring machine, once for each kind.
class TroubleWatch {
 public:
  TroubleWatch(const Session& session, TellWarning tell)
      : session_(session), tell_(std::move(tell)) {}

  /// Returns whether the device is shared now.
  bool notice(const Result& result) {
    const bool is_shared = result.timing && session_.is_shared();
    if (is_shared && told_.insert("shared").second) {
      tell_(shared_device_warning().text());
    }
    if (busy_.is_busy_after(result) && told_.insert("busy").second) {
      tell_(busy_warning(result));
    }
    return is_shared;
  }

 private:
  const Session& session_;
  TellWarning tell_;
  BusyWatch busy_;
  std::set<std::string_view> told_;
};

/// One run on its way into a history.
class Recording {
 public:
  /// Stores a new run, and gives it its id. Both throw an InputError.
  Recording(const std::filesystem::path& history, Run run)
      : history_(history, History::Access::write), recorded_{std::move(run)} {
    history_.begin_run(recorded_.run);
  }
  /// Goes on with a stored one.
  Recording(const std::filesystem::path& history, std::int64_t id)
      : history_(history, History::Access::write), recorded_{history_.reopen_run(id)} {}

  const Run& run() const { return recorded_.run; }

  /// Commits it, and returns it as it is stored.
  const Result& keep(std::size_t position, Result result, TroubleWatch& watch) {
    if (watch.notice(result)) {
      shared_.insert(position);
    }
    if (shared_.contains(position)) {
      result.warnings.push_back(shared_device_warning());
    }
    recorded_.run.set_result(position, std::move(result));
    save([&] { history_.save_result(recorded_.run, position); });
    return recorded_.run.results[position].value();
  }

  void set_whole_models(std::vector<WholeModel> models) {
    recorded_.run.info.whole_models = std::move(models);
  }

  /// Leaves a stored result without its rounds, to save memory.
  void drop_samples(std::size_t position) {
    if (recorded_.save_error.empty()) {
      recorded_.run.results[position].value().rounds = std::vector<Round>();
    }
  }

  /// `again` are ceilings that were measured at the end, if any.
  RecordedRun end(bool is_whole, const std::string& interruption, const Ceilings& again = {}) {
    RunInfo& info = recorded_.run.info;
    raise_ceilings(info.ceilings, again);
    for (std::size_t i = 0; i < recorded_.run.cases.size(); ++i) {
      if (const Result* const result = recorded_.run.timed(i)) {
        raise_ceilings_to(info, recorded_.run.cases[i], *result);
      }
    }
    const bool lacks_shards = info.shards.size() > 1 && std::ssize(info.shards) < info.shard_count;
    info.state = is_whole && !lacks_shards ? RunState::finished : RunState::stopped;
    if (!is_whole && !interruption.empty()) {
      info.state = RunState::interrupted;
      recorded_.interruption = interruption + ". The results so far are kept" +
                               (info.pairing ? "" : ", and the run can be resumed");
    }
    info.ended_at = utc_now();
    save([&] { history_.end_run(info); });
    return std::move(recorded_);
  }

 private:
  // After one failed write none is tried, so the stored run reads as interrupted, not as whole.
  void save(const std::function<void()>& write) {
    try {
      if (recorded_.save_error.empty()) {
        write();
      }
    } catch (const InputError& error) {
      recorded_.save_error = error.what();
    }
  }

  History history_;
  RecordedRun recorded_;
  std::set<std::size_t> shared_;  ///< The positions that have met another opscope.
};

/// Of those dtypes that the cases have.
Ceilings ceilings_for(Session& session, std::span<const Case> cases) {
  std::vector<Dtype> dtypes{Dtype::f32};
  for (const Case& one : cases) {
    add_once(dtypes, one.problem.types.input);
    if (one.problem.has_block_weights()) {
      add_once(dtypes, Dtype::s8);
    }
  }
  return session.measure_ceilings(dtypes);
}

/// Does `work`. Returns why its device or its server could no longer be reached, or else nothing.
std::string interruption_of(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const ConnectionLost& error) {
    return error.what();
  } catch (const DeviceLost& error) {
    return error.what();
  }
}

/// Null if the request has none.
std::unique_ptr<ModelTimer> load_whole_models(const Session& session, const RunRequest& request,
                                              const std::stop_token& stop) {
  if (request.whole_models.empty()) {
    return nullptr;
  }
  if (!request.device.host.empty() || request.shard || request.explores) {
    throw InputError(
        "a model is timed end to end only on this machine, and not with --host, --shard or "
        "--explore");
  }
  return std::make_unique<ModelTimer>(request.whole_models, request.device, session.threads(),
                                      request.settings, stop);
}

Run new_run(Session& session, const RunRequest& request) {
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
  run.info.commit = request.commit ? *request.commit : commit_of(settings.device.plug_ins);
  run.info.whole_models = request.whole_models;
  run.info.ceilings = ceilings_for(session, run.cases);
  return run;
}

}  // namespace

RecordedRun record_run(const RunRequest& request, const RecordingObserver& observer,
                       const std::stop_token& stop) {
  return record_run(*open_session(request.device, request.settings, stop), request, observer, stop);
}

RecordedRun record_run(Session& session, const RunRequest& request,
                       const RecordingObserver& observer, const std::stop_token& stop) {
  const std::unique_ptr<ModelTimer> models = load_whole_models(session, request, stop);
  Recording recording = request.resumes != 0
                            ? Recording(request.history, request.resumes)
                            : Recording(request.history, new_run(session, request));
  const Run& run = recording.run();
  observer.on_start(run);

  TroubleWatch watch(session, observer.on_warning);
  const bool retakes = request.retakes_disturbed;
  const std::vector<std::size_t> positions = request.positions_in(run);
  const auto on_result = [&](std::size_t index, const Result& result) {
    // Only what says at least as much replaces a final result.
    if (retakes && (result.provisional || !(result.timing || is_failure(result.verdict.status)))) {
      return;
    }
    observer.on_result(positions[index], recording.keep(positions[index], result, watch));
    if (run.cases.size() > observer.most_cases_with_samples) {
      recording.drop_samples(positions[index]);
    }
  };
  const auto on_progress = [&](Progress progress) {
    progress.position = positions[progress.position];
    observer.on_progress(progress);
    if (models) {
      models->keep_up_with(progress.fraction);
    }
  };
  bool is_whole = false;
  Ceilings again;
  const std::string interruption = interruption_of([&] {
    const Stopwatch clock;
    const RunObserver own{on_result, on_progress};
    is_whole =
        request.resumes == 0
            ? session.measure(run.cases, own)
            : session.measure(
                  with_defined_operators(run.cases_at(positions), request.device.defined), own);
    // The machine may have been busy, or its clocks low, at the start.
    constexpr double long_enough_s = 2;
    if (is_whole && clock.seconds() > long_enough_s) {
      again = ceilings_for(session, run.cases);
    }
  });
  if (models) {
    models->keep_up_with(is_whole ? 1 : 0);
    recording.set_whole_models(models->results());
  }
  if (retakes && !interruption.empty()) {
    observer.on_warning(interruption);
  }
  return retakes ? recording.end(run.unfinished().empty(), "", again)
                 : recording.end(is_whole, interruption, again);
}

Sides<RecordedRun> record_paired(const PairedRequest& request,
                                 const PairedRecordingObserver& observer,
                                 const std::stop_token& stop) {
  Sides<Run> runs;
  std::unique_ptr<Session> session;
  for (const std::size_t side : {1, 0}) {
    const auto& [device, settings, cases] = request.plan.sides[side];
    session.reset();  // Or the two would take each other for another opscope.
    session = open_session(device, settings, stop);
    runs[side] = new_run(*session, {device, cases, settings, request.labels[side]});
  }
  runs[0].info.pairing = {"a", runs[1].info.uuid, request.plan.question};
  runs[1].info.pairing = {"b", runs[0].info.uuid, request.plan.question};
  runs[1].info.started_at = runs[0].info.started_at;
  Sides<Recording> recordings{Recording(request.history, std::move(runs[0])),
                              Recording(request.history, std::move(runs[1]))};
  observer.on_start({recordings[0].run(), recordings[1].run()});

  TroubleWatch watch(*session, observer.on_warning);
  const auto on_result = [&](std::size_t side, std::size_t position, const Result& result) {
    observer.on_result(side, position, recordings[side].keep(position, result, watch));
  };
  bool is_whole = false;
  const std::string interruption = interruption_of(
      [&] { is_whole = session->measure_paired(request.plan, {on_result, observer.on_progress}); });
  return {recordings[0].end(is_whole, interruption), recordings[1].end(is_whole, interruption)};
}

}  // namespace opscope
