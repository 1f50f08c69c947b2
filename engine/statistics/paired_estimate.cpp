#include "engine/statistics/paired_estimate.h"

#include <algorithm>
#include <cmath>

#include "engine/statistics/statistics.h"

namespace opscope {

std::vector<TurnRatio> turn_ratios(const Result& a, const Result& b) {
  std::vector<TurnRatio> ratios;
  for (const Round& round : a.rounds) {
    const Turns& own = round.turns;
    const auto met = std::ranges::find_if(b.rounds, [&](const Round& other) {
      return other.turns.meeting == own.meeting && other.turns.place != own.place;
    });
    if (met == b.rounds.end()) {
      continue;
    }
    const Turns& other = met->turns;
    std::vector<float> logs;
    for (std::size_t i = 0; i < std::min(own.times_us.size(), other.times_us.size()); ++i) {
      if (own.times_us[i] > 0 && other.times_us[i] > 0) {
        logs.push_back(std::log(other.times_us[i] / own.times_us[i]));
      }
    }
    if (!logs.empty()) {
      ratios.push_back({own.meeting, own.place < other.place, median(logs)});
    }
  }
  return ratios;
}

double half_width(const ErrorParts& parts) {
  double squares = 0;
  for (const auto& [cause, part] : parts) {
    squares += part * part;
  }
  return std::sqrt(squares);
}

// The side that allocates first can be the slower for it. So the two orders count equally, and each
// pair's distance is from the mean of its own order.
PairedEstimate estimate_paired(std::span<const TurnRatio> ratios) {
  std::map<bool, std::vector<TurnRatio>> orders;
  for (const TurnRatio& ratio : ratios) {
    orders[ratio.a_allocated_first].push_back(ratio);
  }
  const auto of_a = std::ranges::count(ratios, true, &TurnRatio::a_allocated_first);
  const auto fewer = static_cast<int>(std::min(of_a, std::ssize(ratios) - of_a));
  const bool has_interval = fewer > 1;
  const double factor = has_interval ? student_factor(paired_confidence, 2 * (fewer - 1)) : 0;
  PairedEstimate estimate;
  for (const auto& [a_first, own] : orders) {
    const auto count = static_cast<double>(own.size());
    double mean = 0;
    for (const TurnRatio& ratio : own) {
      mean += ratio.log_ratio / count;
    }
    estimate.log_ratio += mean / static_cast<double>(orders.size());
    for (const TurnRatio& ratio : has_interval ? own : std::vector<TurnRatio>()) {
      estimate.error[ratio.meeting] =
          factor * (ratio.log_ratio - mean) / std::sqrt(count * (count - 1)) / 2;
    }
  }
  return estimate;
}

bool is_settled(const PairedEstimate& estimate, const Question& question) {
  const auto is_clear_of = [&](double limit) {
    return std::abs(estimate.log_ratio - limit) > half_width(estimate.error);
  };
  const auto is_clear_of_gate = [&](std::optional<double> gate) {
    return !gate || is_clear_of(std::log1p(*gate));
  };
  const double threshold = std::log1p(question.threshold);
  return std::ssize(estimate.error) >= least_pairs && is_clear_of(threshold) &&
         is_clear_of(-threshold) && is_clear_of_gate(question.gate) &&
         is_clear_of_gate(question.total_gate);
}

}  // namespace opscope
