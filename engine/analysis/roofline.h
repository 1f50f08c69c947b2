#pragma once

#include "engine/model/run.h"

namespace opscope {

/// Where a result lies under the ceilings of its run.
struct RoofPosition {
  double share = 0;   ///< Of the limit: the least time that the ceilings allow, over its time.
  std::string bound;  ///< "compute", or the level of memory that holds its tensors.
  /// Winograd and FFT do less arithmetic than is counted, so they may pass the ceiling.
  bool is_effective = false;
  bool is_implausible = false;  ///< Well above what the ceilings allow.
};

/// Empty for a result without a calm time, with other threads than the ceilings were measured with,
/// or above ceilings that were disturbed.
std::optional<RoofPosition> roof_position(const RunInfo& run, const Problem& problem,
                                          const Result& result);

/// A ceiling that a checked result beats was measured too low.
void raise_ceilings_to(RunInfo& run, const Case& one, const Result& result);

/// Keeps the higher of each.
void raise_ceilings(Ceilings& ceilings, const Ceilings& again);

}  // namespace opscope
