#pragma once

#include "engine/analysis/shares.h"
#include "engine/analysis/speedup.h"

namespace opscope {

/// What several parts of a run's report need, worked out once. The run must outlive it.
struct RunAnalysis {
  RunAnalysis(const Run& analysed)
      : run(analysed),
        speedups(find_speedups(run)),
        sums(sum_networks(run)),
        shares(time_shares(run, sums)) {}

  const Run& run;
  std::vector<Speedup> speedups;
  std::vector<NetworkSum> sums;
  std::vector<std::optional<double>> shares;
};

}  // namespace opscope
