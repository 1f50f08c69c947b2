#pragma once

// Two set-ups that take turns.

#include <array>
#include <optional>
#include <string>

namespace opscope {

inline constexpr double default_threshold = 0.05;
inline constexpr double default_paired_time_s = 4;

/// A case gets between these many fresh pairs of workers, and is looked at after every second one.
inline constexpr int least_pairs = 6;
inline constexpr int most_pairs = 24;

/// Side A, then side B.
template <class T>
using Sides = std::array<T, 2>;

inline std::string side_title(std::size_t side) {
  return side == 0 ? "side A" : "side B";
}

/// What a comparison is to settle. Both figures are shares, such as 0.05.
struct Question {
  double threshold = default_threshold;  ///< The least change that counts.
  std::optional<double> gate;            ///< The slow-down of a case above which it fails.
  std::optional<double> total_gate;      ///< The same for a network's total.

  bool has_gate() const { return gate || total_gate; }
};

/// The link between the two runs of an A/B comparison. Their cases match by position.
struct Pairing {
  std::string side;     ///< "a" or "b".
  std::string partner;  ///< The other run's uuid.
  Question question;
};

}  // namespace opscope
