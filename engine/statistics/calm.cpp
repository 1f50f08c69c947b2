#include "engine/statistics/calm.h"

#include <algorithm>
#include <utility>

namespace opscope {

bool has_waited(double us, double wait_us) {
  constexpr double most_wait_share = 0.05;
  return wait_us > most_wait_share * us;
}

bool CalmFilter::admits(double us, double wait_us) {
  // Filling the caches is a small part of a longer sample.
  constexpr double long_sample_us = 10e3;
  if (has_waited(us, wait_us)) {
    left_to_recover_ = us - wait_us < long_sample_us ? recovery_ : 0;
    return false;
  }
  return std::exchange(left_to_recover_, std::max(left_to_recover_ - 1, 0)) == 0;
}

Round calm_part(const Round& round, const CalmRule& rule) {
  if (round.waits_us.empty()) {
    return round;
  }
  Round calm{
      .launches = round.launches, .stop = round.stop, .clocks = round.clocks, .turns = round.turns};
  const auto launches = static_cast<double>(round.launches);
  CalmFilter filter(rule.recovery);
  for (std::size_t i = 0; i < round.times_us.size(); ++i) {
    if (filter.admits(launches * round.times_us[i], launches * round.waits_us[i])) {
      calm.times_us.push_back(round.times_us[i]);
      calm.waits_us.push_back(round.waits_us[i]);
      if (!round.probes_us.empty()) {
        calm.probes_us.push_back(round.probes_us[i]);
      }
    }
  }
  return calm;
}

std::vector<Round> calm_rounds(std::span<const Round> rounds, const CalmRule& rule) {
  std::vector<Round> kept;
  for (const Round& round : rounds) {
    Round calm = calm_part(round, rule);
    if (static_cast<double>(calm.times_us.size()) >=
        rule.least_share * static_cast<double>(round.times_us.size())) {
      kept.push_back(std::move(calm));
    }
  }
  return kept;
}

double waited_share(std::span<const Round> rounds) {
  double all_us = 0;
  double waited_us = 0;
  for (const Round& round : rounds) {
    for (std::size_t i = 0; i < round.waits_us.size(); ++i) {
      const double us = static_cast<double>(round.launches) * round.times_us[i];
      all_us += us;
      waited_us += has_waited(round.times_us[i], round.waits_us[i]) ? us : 0;
    }
  }
  return all_us > 0 ? waited_us / all_us : 0;
}

bool BusyWatch::is_busy_after(const Result& result) {
  results_ += result.timing && has_lasted(result) ? 1 : 0;
  // One stall is a large share of a result's first rounds.
  if (!met_busy_device(result) ||
      (result.provisional && result.waited_share < 2 * busy_waited_share)) {
    return false;
  }
  ++busy_;
  return (result.disturbed && !result.provisional) || 10 * busy_ >= results_;
}

}  // namespace opscope
