#include "engine/measure/round_log.h"

#include <algorithm>
#include <utility>

#include "engine/statistics/statistics.h"

namespace opscope {

void RoundLog::add_turn(std::size_t number, const Round& turn) {
  if (turn.times_us.empty()) {
    return;
  }
  for (const auto list : {&Round::times_us, &Round::probes_us, &Round::waits_us}) {
    std::ranges::copy(turn.*list, std::back_inserter(open_.*list));
  }
  open_.launches = turn.launches;
  // It has ended on precision only if every turn has.
  if (open_.stop.empty() || turn.stop != "precision") {
    open_.stop = turn.stop;
  }
  keep_worst(open_.clocks, turn.clocks);
  const std::vector<float> calm_us = calm_part(turn, rule_).times_us;
  open_.turns.times_us.resize(number + 1);
  open_.turns.times_us[number] = calm_us.empty() ? 0 : static_cast<float>(median(calm_us));
}

bool RoundLog::end_round(std::int64_t meeting, int place) {
  Round round = std::exchange(open_, {});
  if (round.times_us.empty()) {
    return false;
  }
  round.turns = meeting == 0 ? Turns() : Turns{meeting, place, std::move(round.turns.times_us)};
  rounds_.push_back(std::move(round));
  return true;
}

std::int64_t RoundLog::samples() const {
  std::int64_t count = 0;
  for (const Round& round : rounds_) {
    count += std::ssize(round.times_us);
  }
  return count;
}

void RoundLog::summarise_into(Result& result) const {
  result.rounds = calm_rounds(rounds_, rule_);
  result.waited_share = waited_share(rounds_);
  result.disturbed = are_too_few(result.rounds.size(), rounds_.size());
  if (result.rounds.empty()) {
    result.rounds = rounds_;
  }
  result.timing = summarise(result.rounds);
}

}  // namespace opscope
