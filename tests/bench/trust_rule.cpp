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

/// Only its first two runs, with a real change of 25% between them.
Precedents cut_short(Precedents precedents) {
  for (auto& [key, timings] : precedents) {
    timings.resize(std::min<std::size_t>(timings.size(), 2));
    Timing& last = timings.back();
    last.median_us *= 1.25;
    last.paced = last.paced ? std::optional(*last.paced * 1.25) : std::nullopt;
  }
  return precedents;
}

constexpr std::array histories{"", ", with history", ", short history"};

}  // namespace

void print_rule(History& history, const std::string& suite, const std::vector<Run>& runs) {
  constexpr std::array slowdowns{0, 10, 25, 50};
  const std::vector<std::pair<const char*, StoredRule>> rules{
      {"The whole rule", {}},
      {"No pacing", {.pace_share = 0, .pace_share_doubt = 0}},
      {"No pace_share_doubt", {.pace_share_doubt = 0}},
      {"No stalled_probe", {.stalled_probe = INFINITY}},
      {"No standard_errors", {.standard_errors = 0}},
      {"No round_deviations", {.round_deviations = 0}},
      {"No most_drift_from_rounds", {.most_drift_from_rounds = INFINITY}},
      {"No usual_steps", {.usual_steps = 0}},
      {"No least_precedents", {.least_precedents = 2}},
      {"No unseen_drift", {.unseen_drift = 0}}};
  // By rule, by history, and by slow-down.
  std::vector<std::array<std::array<Rate, slowdowns.size()>, histories.size()>> rates(rules.size());
  for (const Run& b : runs) {
    for (std::size_t column = 0; column < slowdowns.size(); ++column) {
      const Run slower = with_longer_times(b, slowdowns.at(column));
      for (const Run& a : runs) {
        const Precedents whole = history.precedents(std::vector{Run{a.info}, Run{b.info}}).at(0);
        const std::array precedents{Precedents(), whole, cut_short(whole)};
        for (std::size_t i = 0; &a != &b && i < histories.size() * rules.size(); ++i) {
          const std::size_t rule = i / histories.size();
          const std::size_t kind = i % histories.size();
          for (const ComparisonRow& row :
               compare_runs(a, slower, default_threshold, precedents.at(kind), rules[rule].second)
                   .rows) {
            rates[rule].at(kind).at(column).add(is_called(row.change(), slowdowns.at(column)));
          }
        }
      }
    }
  }
  for (std::size_t kind = 0; kind < histories.size(); ++kind) {
    fmt::print("\n{:28}{:>16}{:>16}{:>16}{:>16}\n", suite + histories.at(kind), "Identical",
               "10% longer", "25% longer", "50% longer");
    for (std::size_t i = 0; i < rules.size(); ++i) {
      fmt::print("{:28}{}\n", rules[i].first, join(names_of(rates[i].at(kind), &Rate::text), ""));
    }
  }
}

}  // namespace opscope::test
