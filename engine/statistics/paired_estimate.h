#pragma once

#include <map>
#include <span>

#include "engine/model/pairing.h"
#include "engine/model/result.h"

namespace opscope {

// What the turns of two set-ups say. docs/appendix.md gives the rule.

/// Of one look. Ten looks together then err at most once in a hundred.
inline constexpr double paired_confidence = 0.999;

/// B's time over A's, in one round that they took in turns.
struct TurnRatio {
  std::int64_t meeting = 0;
  bool a_allocated_first = true;
  double log_ratio = 0;  ///< The median over the turns in which both were calm.
};

/// Empty if the two took no turns with each other.
std::vector<TurnRatio> turn_ratios(const Result& a, const Result& b);

/// An estimate's possible error, split by its independent causes. The parts' squares add up to the
/// square of the interval's half-width. Cases that share a cause have it under one number.
using ErrorParts = std::map<std::int64_t, double>;

double half_width(const ErrorParts& parts);

struct PairedEstimate {
  double log_ratio = 0;
  ErrorParts error;  ///< By pair of workers. Empty if there are too few for an interval.
};

/// There must be a ratio.
PairedEstimate estimate_paired(std::span<const TurnRatio> ratios);

/// Whether its interval is clear of the threshold on both sides, and of the gate.
bool is_settled(const PairedEstimate& estimate, const Question& question);

}  // namespace opscope
