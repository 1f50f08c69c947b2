#include "engine/app/recording.h"

#include "engine/analysis/roofline.h"
#include "engine/base/names.h"
#include "engine/statistics/statistics.h"

namespace opscope {

namespace {

Warning shared_device_warning() {
  return {"shared device", "another opscope is measuring on it too, so the times may be too long"};
}

}  // namespace

bool TroubleWatch::notice(const Result& result) {
  const bool is_shared = result.timing && session_.is_shared();
  if (is_shared && told_.insert("shared").second) {
    tell_(shared_device_warning().text());
  }
  const std::string_view busy = result.is_from_gpu() ? busy_gpu_warning : busy_cpu_warning;
  if (busy_.is_busy_after(result) && told_.insert(busy).second) {
    tell_(busy);
  }
  return is_shared;
}

Recording::Recording(const std::filesystem::path& history, Run run)
    : history_(history, History::Access::write), recorded_{std::move(run)} {
  history_.begin_run(recorded_.run);
}

Recording::Recording(const std::filesystem::path& history, std::int64_t id)
    : history_(history, History::Access::write), recorded_{history_.reopen_run(id)} {}

// After one failed write none is tried, so the stored run reads as interrupted, not as whole.
void Recording::save(const std::function<void()>& write) {
  try {
    if (recorded_.save_error.empty()) {
      write();
    }
  } catch (const InputError& error) {
    recorded_.save_error = error.what();
  }
}

const Result& Recording::keep(std::size_t position, Result result, TroubleWatch& watch) {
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

void Recording::drop_samples(std::size_t position) {
  if (recorded_.save_error.empty()) {
    std::ranges::for_each(recorded_.run.results[position].value().rounds, keep_only_median);
  }
}

RecordedRun Recording::end(bool is_whole, const std::string& interruption, const Ceilings& again) {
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

}  // namespace opscope
