#pragma once

#include <random>
#include <span>

#include "engine/measure/measurement.h"

namespace opscope {

/// Another in each call. It is above 0, and below 2⁵³ so that JSON readers keep it whole.
std::int64_t fresh_number();

/// How finely a round is split.
struct TurnLength {
  double least_us = 0;
  double least_launches = 1;  ///< Of the slowest case, with those that warm it up.
};

/// Cases that are compared take their rounds in short turns, so that a change in the machine's
/// speed meets all of them alike.
class TurnTaker {
 public:
  explicit TurnTaker(std::int64_t seed);

  /// A number for a new meeting, which no other meeting in a history has.
  std::int64_t next_meeting() { return ++last_meeting_; }

  /// Gives each of `members` the turns of one round of `round_us`, each time in a new order.
  void take_round(std::span<Measurement* const> members, double round_us, const TurnLength& length,
                  const std::stop_token& stop);

 private:
  std::mt19937_64 random_;
  std::int64_t last_meeting_;
};

}  // namespace opscope
