#pragma once

#include "engine/statistics/calm.h"

namespace opscope {

/// All the samples that were taken of one case, and which of them make its result.
class RoundLog {
 public:
  explicit RoundLog(const CalmRule& rule) : rule_(rule) {}

  const CalmRule& rule() const { return rule_; }
  /// To the open round. `number` counts that round's turns from 0.
  void add_turn(std::size_t number, const Round& turn);
  /// Returns false if it had no samples. `meeting` and `place` are as in Turns.
  bool end_round(std::int64_t meeting, int place);
  void drop_open_round() { open_ = {}; }
  void clear() { *this = RoundLog(rule_); }

  std::size_t size() const { return rounds_.size(); }
  /// In all its rounds, calm or not.
  std::int64_t samples() const;
  /// Sets its rounds, its timing and what it says of waits. There must be a round.
  void summarise_into(Result& result) const;

 private:
  CalmRule rule_;
  std::vector<Round> rounds_;
  Round open_;
};

}  // namespace opscope
