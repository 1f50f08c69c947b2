#pragma once

// Verdicts on results that were measured at different times. docs/comparing.md gives the rule.

#include "engine/analysis/change.h"

namespace opscope {

/// How far a case's time strays on the machine at hand. Both are logarithms of ratios.
struct Drift {
  double of_rounds = 0;  ///< The median of `round_spread` over the cases of the two runs.
  /// The usual step from one identical run to the next, if the history tells it.
  std::optional<double> of_runs;
  /// Whether that rests on so many runs that it replaces the rounds. Otherwise it can only add.
  bool runs_suffice = false;
};

/// The standard deviation of the difference between one round of each. Neither may be disturbed.
double round_spread(const Result& a, const Result& b, bool same_device);

/// The median step between neighbours. Empty if there are too few.
std::optional<double> usual_step(std::span<const Timing> runs);

/// Both results must be timed. `same_device` says whether their probes and clocks can be compared.
Judgement judge_change(const Result& a, const Result& b, bool same_device, double threshold,
                       const Drift& drift = {});

}  // namespace opscope
