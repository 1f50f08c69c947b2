#pragma once

#include <map>

#include "engine/history/history.h"

// Runs of one set-up. `runs` is a history's list, newest first.
namespace opscope {

inline std::vector<std::string> kernels_of(const RunInfo& run) {
  return run.settings.device.plug_ins.user_kernel_names();
}

/// By what a list of runs shows, so that most need not be read.
bool may_repeat(const RunInfo& one, const RunInfo& other);

/// One of the runs of a set-up that was repeated.
struct Repetition {
  std::int64_t run = 0;
  /// The geomean of its cases, or of its kernels' if it has some. Empty unless all are calm.
  std::optional<double> us;
  bool has_failed = false;
  std::optional<double> rough_us;  ///< In its place, if some are disturbed.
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

}  // namespace opscope
