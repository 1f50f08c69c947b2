#pragma once

#include <fmt/format.h>

#include "engine/analysis/comparing/comparison.h"
#include "engine/history/history.h"

namespace opscope::test {

/// How often something held.
struct Rate {
  int hits = 0;
  int trials = 0;

  void add(bool holds) {
    hits += holds ? 1 : 0;
    ++trials;
  }
  std::string text() const {
    return fmt::format(
        "{:>16}", trials > 0 ? fmt::format("{:.1f}% of {}", 100.0 * hits / trials, trials) : "-");
  }
};

/// As changed, between identical sides; else as slower.
inline bool is_called(Change change, int slowdown) {
  return change == Change::slower || (slowdown == 0 && change == Change::faster);
}

inline RunSettings slowed_by(int percent, double max_time_s) {
  return {.device = {.environment = {{"SLOWDOWN_PERCENT", std::to_string(percent)}}},
          .max_time_s = max_time_s};
}

/// A/B comparisons of a small network, with identical sides and with every layer 3% slower.
void record_totals(const std::filesystem::path& history, int tries);
void print_totals(History& history);

/// What the rule for stored runs does on identical `runs`, and on copies with longer times, when
/// each of its constants is left out.
void print_rule(History& history, const std::string& suite, const std::vector<Run>& runs);

}  // namespace opscope::test
