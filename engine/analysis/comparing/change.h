#pragma once

#include <string>

#include "engine/model/pairing.h"
#include "engine/statistics/paired_estimate.h"

namespace opscope {

enum class Change : std::uint8_t { slower, faster, same, unclear, unmatched };

std::string_view name_of(Change change);

/// How the time of one case, or of all together, went from run A to run B.
struct Judgement {
  double ratio = 1;  ///< B's time over A's.
  /// The range of ratios that the evidence allows.
  double low = 1;
  double high = 1;
  Change change = Change::unclear;
  std::string doubt;  ///< If `unclear`, why.
  ErrorParts error;   ///< Empty where the evidence is too little for a verdict.
  /// What the machine's own change adds to the ratio's logarithm. `error` is around their sum.
  double correction = 0;
  std::size_t pairs = 0;  ///< The pairs of workers in which the sides took turns, if they did.

  /// Otherwise `low` and `high` only span the little that was seen.
  bool has_interval() const { return !error.empty(); }
  /// Whether its whole interval is slower by more than `share`.
  bool is_shown_above(double share) const { return has_interval() && low > 1 + share; }
  /// Whether a gate on a total at `share` can neither pass it nor fail it.
  bool is_undecided_at(double share) const {
    return !is_shown_above(share) && (ratio > 1 + share || !has_interval());
  }
  std::string range_text() const;  ///< "1.06 – 1.10× slower", or "?".
  std::string ratio_text() const;  ///< "1.08× slower", and any range in brackets.
  /// The verdict, or for `unclear` what is known: "no change beyond ±8%".
  std::string finding() const;
};

/// The verdict for a ratio whose logarithm may be off by `error`.
Judgement judge_ratio(double log_ratio, ErrorParts error, double threshold);

/// For two results that took turns. There must be a ratio.
Judgement judge_turns(std::span<const TurnRatio> ratios, double threshold);

/// Of the geometric mean of their ratios. There must be one.
Judgement judge_together(std::span<const Judgement> judgements, double threshold);

/// One term of a sum of times.
struct Term {
  Judgement judged;
  double a_us = 0;
};

/// Of the sum. Terms without an interval widen that of the sum, and leave it none if they weigh
/// much.
Judgement judge_sum(std::span<const Term> terms, double threshold);

/// No verdict, and the widest range that the two timed results allow.
Judgement without_verdict(const Result& a, const Result& b, std::string doubt);

// Verdicts on results that were measured at different times. docs/appendix.md gives the rule.

/// Its constants, which `bench_trust` leaves out one by one. Sizes of change are logarithms of
/// ratios.
struct StoredRule {
  double standard_errors = 2.5;
  /// A whole run can stray further than its rounds show, since the machine's state can outlast it.
  /// Rounds that lie far apart have met the machine's states already, so there is a limit.
  double round_deviations = 3;
  double most_drift_from_rounds = 0.22;
  double usual_steps = 2.25;
  std::size_t least_precedents = 3;
  /// Added for what neither rounds nor a few runs show, such as another process's memory layout.
  double unseen_drift = 0.035;
  /// The probe is all arithmetic, and kernels feel a busy sibling thread more or less than it does.
  /// A case is taken to follow this share of its change, give or take the second.
  double pace_share = 0.9;
  double pace_share_doubt = 0.5;
  /// A round's probe that lies further above the others was itself stalled.
  float stalled_probe = 0.5F;
};

/// How far a case's time strays on the machine at hand. Both are logarithms of ratios.
struct Drift {
  double of_rounds = 0;  ///< The median of `round_spread` over the cases of the two runs.
  /// The usual step from one identical run to the next, if the history tells it.
  std::optional<double> of_runs;
  /// Whether that rests on so many runs that it replaces the rounds. Otherwise it can only add.
  bool runs_suffice = false;
};

/// The standard deviation of the difference between one round of each. Neither may be disturbed.
double round_spread(const Result& a, const Result& b, bool same_device,
                    const StoredRule& rule = {});

/// The median step between neighbours. Empty if there are too few.
std::optional<double> usual_step(std::span<const Timing> runs, const StoredRule& rule = {});

/// Both results must be timed. `same_device` says whether their probes and clocks can be compared.
Judgement judge_change(const Result& a, const Result& b, bool same_device, double threshold,
                       const Drift& drift = {}, const StoredRule& rule = {});

}  // namespace opscope
