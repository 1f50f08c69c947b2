#include <cmath>

#include "engine/base/names.h"
#include "engine/statistics/statistics.h"
#include "tests/bench/trust.h"

namespace opscope::test {
namespace {

Run with_longer_times(Run run, int percent) {
  for (std::optional<Result>& result : run.results) {
    if (result && result->timing) {
      for (Round& round : result->rounds) {
        for (float& us : round.times_us) {
          us *= 1 + static_cast<float>(percent) / 100;
        }
      }
      result->timing = summarise(result->rounds);
    }
  }
  return run;
}

}  // namespace

void print_rule(History& history, const std::string& suite, const std::vector<Run>& runs) {
  constexpr std::array slowdowns{0, 10, 25, 50};
  const std::vector<std::pair<const char*, StoredRule>> rules{
      {"The whole rule", {}},
      {"No pacing", {.pace_share = 0, .pace_share_doubt = 0}},
      {"No pace_share_doubt", {.pace_share_doubt = 0}},
      {"No stalled_probe", {.stalled_probe = INFINITY}},
      {"No calm_weight", {.calm_weight = 0}},
      {"No standard_errors", {.standard_errors = 0}},
      {"No round_deviations", {.round_deviations = 0}},
      {"No most_drift_from_rounds", {.most_drift_from_rounds = INFINITY}},
      {"No usual_steps", {.usual_steps = 0}},
      {"No least_precedents", {.least_precedents = 2}},
      {"No unseen_drift", {.unseen_drift = 0}}};
  // By rule, without and with the history, and by slow-down.
  std::vector<std::array<std::array<Rate, slowdowns.size()>, 2>> rates(rules.size());
  for (const Run& b : runs) {
    for (std::size_t column = 0; column < slowdowns.size(); ++column) {
      const Run slower = with_longer_times(b, slowdowns.at(column));
      for (const Run& a : runs) {
        const std::array precedents{
            Precedents(), history.precedents(std::vector{Run{a.info}, Run{b.info}}).at(0)};
        for (std::size_t i = 0; &a != &b && i < 2 * rules.size(); ++i) {
          for (const ComparisonRow& row :
               compare_runs(a, slower, default_threshold, precedents.at(i % 2), rules[i / 2].second)
                   .rows) {
            rates[i / 2].at(i % 2).at(column).add(is_called(row.change(), slowdowns.at(column)));
          }
        }
      }
    }
  }
  for (const std::size_t uses_history : {0, 1}) {
    fmt::print("\n{:28}{:>16}{:>16}{:>16}{:>16}\n",
               suite + (uses_history == 1 ? ", with history" : ""), "Identical", "10% longer",
               "25% longer", "50% longer");
    for (std::size_t i = 0; i < rules.size(); ++i) {
      fmt::print("{:28}{}\n", rules[i].first,
                 join(names_of(rates[i].at(uses_history), &Rate::text), ""));
    }
  }
}

}  // namespace opscope::test
