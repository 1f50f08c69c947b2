#pragma once

// Two set-ups that take turns, and what their turns say. docs/comparing.md gives the rule.

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/model/result.h"

namespace opscope {

inline constexpr double default_threshold = 0.05;
inline constexpr double default_paired_time_s = 4;

/// A case gets between these many fresh pairs of workers, and is looked at after every second one.
inline constexpr int least_pairs = 6;
inline constexpr int most_pairs = 24;
/// Of one look. Ten looks together then err at most once in a hundred.
inline constexpr double paired_confidence = 0.999;

/// Side A, then side B.
template <class T>
using Sides = std::array<T, 2>;

inline std::string side_title(std::size_t side) {
  return side == 0 ? "side A" : "side B";
}

/// What a comparison is to settle. Both figures are shares, such as 0.05.
struct Question {
  double threshold = default_threshold;  ///< The least change that counts.
  std::optional<double> gate;            ///< The slow-down above which it fails.
};

/// The link between the two runs of an A/B comparison. Their cases match by position.
struct Pairing {
  std::string side;     ///< "a" or "b".
  std::string partner;  ///< The other run's uuid.
  Question question;
};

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
