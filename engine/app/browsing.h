#pragma once

#include "engine/app/repetitions.h"
#include "engine/document/prose.h"

// What a list of stored runs shows, and opens on. `runs` is a history's list, newest first.
namespace opscope {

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

}  // namespace opscope
