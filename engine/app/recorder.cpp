#include "engine/app/recorder.h"

#include "engine/base/stopwatch.h"
#include "engine/catalog/studies.h"
#include "engine/model/set_up/fill.h"
#include "engine/supervisor/machines.h"

namespace opscope {
namespace {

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
  run.info.ceilings = ceilings_for(session, run.cases);
  return run;
}

}  // namespace

RecordedRun record_run(const RunRequest& request, const RecordingObserver& observer,
                       const std::stop_token& stop) {
  return record_run(*open_session(request.device, request.settings, stop), request, observer);
}

RecordedRun record_run(Session& session, const RunRequest& request,
                       const RecordingObserver& observer) {
  Recording recording = request.resumes != 0
                            ? Recording(request.history, request.resumes)
                            : Recording(request.history, new_run(session, request));
  const Run& run = recording.run();
  observer.on_start(run);

  TroubleWatch watch(session, observer.on_warning);
  const std::vector<std::size_t> positions = run.unfinished();
  const auto on_result = [&](std::size_t index, const Result& result) {
    observer.on_result(positions[index], recording.keep(positions[index], result, watch));
    if (run.cases.size() > observer.most_cases_with_samples) {
      recording.drop_samples(positions[index]);
    }
  };
  const auto on_progress = [&](Progress progress) {
    progress.position = positions[progress.position];
    observer.on_progress(progress);
  };
  bool is_whole = false;
  Ceilings again;
  const std::string interruption = interruption_of([&] {
    const Stopwatch clock;
    const RunObserver own{on_result, on_progress};
    is_whole = positions.size() == run.cases.size() ? session.measure(run.cases, own)  // No copy.
                                                    : session.measure(run.cases_at(positions), own);
    // The machine may have been busy, or its clocks low, at the start.
    constexpr double long_enough_s = 2;
    if (is_whole && clock.seconds() > long_enough_s) {
      again = ceilings_for(session, run.cases);
    }
  });
  return recording.end(is_whole, interruption, again);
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
