#pragma once

#include <functional>
#include <set>

#include "engine/history/history.h"
#include "engine/statistics/calm.h"
#include "engine/supervisor/session.h"

namespace opscope {

struct RecordedRun {
  Run run;
  /// Why the history lacks some of it. Empty if it is whole. `run` has everything either way.
  std::string save_error;
  /// Why its device or its server could no longer be reached. Empty if it could.
  std::string interruption;
};

inline constexpr std::string_view busy_cpu_warning =
    "another program is using the CPU. Samples that had to wait for it are set aside, and a result "
    "with too few others is marked as disturbed and is not compared. Close that program, or "
    "measure with fewer threads";

inline constexpr std::string_view busy_gpu_warning =
    "another program is using the GPU. Rounds that met it are taken again, and a result with too "
    "few others is marked as disturbed and is not compared. Close that program; nvidia-smi names "
    "it";

/// Tells of trouble on the measuring machine, once for each kind.
class TroubleWatch {
 public:
  using Tell = std::function<void(std::string_view warning)>;

  TroubleWatch(const Session& session, Tell tell) : session_(session), tell_(std::move(tell)) {}

  /// Returns whether the device is shared now.
  bool notice(const Result& result);

 private:
  const Session& session_;
  Tell tell_;
  BusyWatch busy_;
  std::set<std::string_view> told_;
};

/// One run on its way into a history.
class Recording {
 public:
  /// Stores a new run, and gives it its id. Both throw an InputError.
  Recording(const std::filesystem::path& history, Run run);
  /// Goes on with a stored one.
  Recording(const std::filesystem::path& history, std::int64_t id);

  const Run& run() const { return recorded_.run; }
  /// Commits it, and returns it as it is stored.
  const Result& keep(std::size_t position, Result result, TroubleWatch& watch);
  /// Leaves a stored result with the medians of its rounds, to save memory.
  void drop_samples(std::size_t position);
  /// `again` are ceilings that were measured at the end, if any.
  RecordedRun end(bool is_whole, const std::string& interruption, const Ceilings& again = {});

 private:
  void save(const std::function<void()>& write);

  History history_;
  RecordedRun recorded_;
  std::set<std::size_t> shared_;  ///< The positions that have met another opscope.
};

/// Of those dtypes that the cases have.
Ceilings ceilings_for(Session& session, std::span<const Case> cases);

/// Does `work`. Returns why its device or its server could no longer be reached, or else nothing.
std::string interruption_of(const std::function<void()>& work);

}  // namespace opscope
