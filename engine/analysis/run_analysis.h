#pragma once

#include "engine/analysis/passes.h"
#include "engine/analysis/rankings.h"
#include "engine/analysis/shares.h"
#include "engine/analysis/speedup.h"
#include "engine/analysis/sweeps.h"
#include "engine/analysis/token_rates.h"

namespace opscope {

/// What reports need of a run, worked out once. The run must outlive it.
struct RunAnalysis {
  RunAnalysis(const Run& analysed) : run(analysed) {}

  const Run& run;
  std::vector<Speedup> speedups = find_speedups(run);
  std::vector<NetworkSum> sums = sum_networks(run);
  std::vector<TokenRate> rates = token_rates(run, sums);
  std::vector<std::optional<double>> shares = time_shares(run, sums);
  std::vector<Ranking> rankings = find_rankings(run);
  std::vector<SweptAxis> axes = swept_axes(run);
  std::optional<Passes> passes = find_passes(run);

  bool tries_neighbours() const { return !speedups.empty() && speedups[0].is_of_neighbours(); }
  bool compares_implementations() const {
    return !speedups.empty() && speedups[0].is_of_implementations();
  }
  /// Whether it was made to answer one question about some layers.
  bool is_study() const { return !rankings.empty() || tries_neighbours(); }
  /// Null unless the sum is of a model's phase.
  const TokenRate* rate_of(const NetworkSum& sum) const {
    const auto before = std::count_if(sums.data(), &sum,
                                      [](const NetworkSum& one) { return one.phase.has_value(); });
    return sum.phase ? &rates[before] : nullptr;
  }
};

}  // namespace opscope
