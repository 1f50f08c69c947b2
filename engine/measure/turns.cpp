#include "engine/measure/turns.h"

#include <algorithm>

#include "engine/base/stopwatch.h"

namespace opscope {
namespace {

/// Keeps a history small when the budget is large; turns grow instead.
constexpr double most_turns = 100;
/// On a busy machine, a round gets no more turns once it has taken this many times its budget.
constexpr double most_overrun = 2;

}  // namespace

std::int64_t fresh_number() {
  std::random_device device;
  return std::uniform_int_distribution<std::int64_t>(1, std::int64_t{1} << 52)(device);
}

TurnTaker::TurnTaker(std::int64_t seed) : random_(seed), last_meeting_(fresh_number()) {}

void TurnTaker::take_round(std::span<Measurement* const> members, double round_us,
                           const TurnLength& length, const std::stop_token& stop) {
  double turn_us = length.least_us;
  for (const Measurement* member : members) {
    turn_us = std::max(turn_us, length.least_launches * member->launch_us());
  }
  const int turns =
      members.size() > 1 ? static_cast<int>(std::clamp(round_us / turn_us, 1.0, most_turns)) : 1;
  const double limit_us = most_overrun * round_us * static_cast<double>(members.size());
  const bool singly = std::ranges::any_of(members, &Measurement::is_timed_singly);
  std::vector<Measurement*> order(members.begin(), members.end());
  const Stopwatch watch;
  for (int turn = 0; turn < turns && (turn == 0 || watch.microseconds() < limit_us); ++turn) {
    std::ranges::shuffle(order, random_);
    for (Measurement* member : order) {
      if (member->active() && !stop.stop_requested()) {
        member->take_turn(turn, turns, round_us, stop, singly);
      }
    }
  }
}

}  // namespace opscope
