#pragma once

#include <map>

#include "engine/document/prose.h"
#include "engine/history/history.h"

// How a stored run stands among the others. `runs` is a history's list, newest first.
namespace opscope {

/// One of the runs of a set-up that was repeated.
struct Repetition {
  std::int64_t run = 0;
  /// The geomean of its cases, or of its kernels' if it has some. Empty unless all are calm.
  std::optional<double> us;
  bool has_failed = false;
};

/// Finds the runs that have measured the same cases on the same device, and remembers what it has
/// read of them.
class Repetitions {
 public:
  /// Oldest first, and ending with `run` itself. A side of an A/B comparison has only that.
  std::vector<Repetition> up_to(const RunInfo& run, std::size_t most, std::span<const RunInfo> runs,
                                History& history);

 private:
  struct Outline {
    Repetition repetition;
    std::uint64_t cases = 0;  ///< A hash of their keys.
    std::size_t timed = 0;    ///< How many are in the geomean.
  };
  const Outline& outline_of(const RunInfo& run, History& history);

  std::map<std::string, Outline> outlines_;
};

/// What a list of runs says of one.
struct RunDigest {
  std::string subject;  ///< "ResNet-50", or "mine.c: matmul".
  std::string sizes;    ///< "f32, s8 · batch 4".
  KeyFigure found;
  std::vector<Repetition> trend;
};

RunDigest digest_of(const RunInfo& run, std::span<const RunInfo> runs, History& history,
                    Repetitions& repetitions);

/// The newest run that shares a case with another, and that other: the baseline, or else one that
/// it repeats, or else the newest. Empty if the newest few have none.
std::vector<std::int64_t> pair_to_compare(std::span<const RunInfo> runs, History& history);

/// Puts first how a finished run's kernels stand to their last save and their best one, if the
/// history has earlier saves on the same cases.
void add_earlier_saves(const RunInfo& run, History& history, Answer& answer);

}  // namespace opscope
