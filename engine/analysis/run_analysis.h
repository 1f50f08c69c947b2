#pragma once

#include "engine/analysis/headroom.h"
#include "engine/analysis/passes.h"
#include "engine/analysis/rankings.h"
#include "engine/analysis/shares.h"
#include "engine/analysis/speedup.h"
#include "engine/analysis/sweeps.h"
#include "engine/analysis/token_rates.h"
#include "engine/analysis/tunings.h"
#include "engine/base/names.h"

namespace opscope {

/// What reports need of a run, worked out once. The run must outlive it.
struct RunAnalysis {
  RunAnalysis(const Run& analysed) : run(analysed) {}

  const Run& run;
  std::vector<Speedup> speedups = find_speedups(run);
  std::vector<NetworkSum> networks = sum_networks(run);
  /// The headline of each of those, on which shares, rates and advice rest.
  std::vector<StackSum> sums = mapped<StackSum>(networks, &NetworkSum::headline);
  std::vector<TokenRate> rates = token_rates(run, sums);
  std::vector<std::optional<double>> shares = time_shares(run, sums);
  Headroom headroom = find_headroom(run, sums, shares);
  std::vector<Ranking> rankings = find_rankings(run);
  std::vector<TunedKernel> tunings = find_tunings(run);
  std::vector<SweptAxis> axes = swept_axes(run);
  std::optional<Passes> passes = find_passes(run);

  bool tries_neighbours() const { return !speedups.empty() && speedups[0].is_of_neighbours(); }
  bool compares_implementations() const {
    return !speedups.empty() && speedups[0].is_of_implementations();
  }
  /// Whether it was made to answer one question about some layers.
  bool is_study() const { return !rankings.empty() || tries_neighbours(); }
  /// Null unless the sum, which is one of `sums`, is of a model's phase.
  const TokenRate* rate_of(const StackSum& sum) const {
    const auto before =
        std::count_if(sums.data(), &sum, [](const StackSum& one) { return one.phase.has_value(); });
    return sum.phase ? &rates[before] : nullptr;
  }
};

}  // namespace opscope
