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

/// No verdict, and the widest range that the two timed results allow.
Judgement without_verdict(const Result& a, const Result& b, std::string doubt);

// Verdicts on results that were measured at different times. docs/comparing.md gives the rule.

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
