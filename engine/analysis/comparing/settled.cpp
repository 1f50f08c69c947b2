#include "engine/analysis/comparing/settled.h"

#include <fmt/format.h>

#include <map>

#include "engine/analysis/comparing/rows.h"
#include "engine/base/text.h"

namespace opscope {
namespace {

/// Whether the sides of an A/B comparison have an interval at `position`, or one of them failed.
bool is_conclusive(const Run& a, const Run& b, std::size_t position) {
  const std::optional<Result>& before = a.results.at(position);
  const std::optional<Result>& after = b.results.at(position);
  if (!before || !after) {
    return false;
  }
  return a.failed(position) || b.failed(position) ||
         judge_as_pair(*before, *after, default_threshold).value_or(Judgement()).has_interval();
}

}  // namespace

std::string measured_again_note(const Run& again) {
  return fmt::format("{} measured again in run {}", counted(again.info.results, "unclear case"),
                     again.info.id);
}

std::string settling_note(const Run& a, const Run& b) {
  const std::string cases = counted(a.cases.size(), "unclear case");
  if (a.info.state == RunState::running) {
    return fmt::format("Runs {} and {} are taking turns at {}", a.info.id, b.info.id, cases);
  }
  std::size_t left = 0;
  for (std::size_t i = 0; i < a.cases.size(); ++i) {
    left += is_conclusive(a, b, i) ? 0 : 1;
  }
  const std::string done =
      fmt::format("{} took turns in runs {} and {}", cases, a.info.id, b.info.id);
  const char* const why =
      a.info.state == RunState::finished ? ", as on a busy machine" : " before it was cut short";
  return left == 0 ? done
                   : fmt::format("{}. That gave no figure for {}{}, so the earlier one stands",
                                 done, counted(left, "case"), why);
}

void take_settled(Run& a, Run& b, const Run& settled_a, const Run& settled_b) {
  const auto name = [](const Case& one, const Case& other) {
    return fmt::format("{} {} {} {}", one.key(), one.fill, other.key(), other.fill);
  };
  std::map<std::string, std::size_t> settled;
  for (std::size_t i = 0; i < settled_a.cases.size(); ++i) {
    if (is_conclusive(settled_a, settled_b, i)) {
      settled[name(settled_a.cases[i], settled_b.cases[i])] = i;
    }
  }
  const Comparison comparison = compare_runs(a, b);
  Sides<Run> taken;
  for (const ComparisonRow& row : comparison.rows) {
    const auto found =
        row.a && row.b ? settled.find(name(a.cases[*row.a], b.cases[*row.b])) : settled.end();
    if (found == settled.end()) {
      continue;
    }
    a.set_result(*row.a, settled_a.results[found->second].value());
    b.set_result(*row.b, settled_b.results[found->second].value());
    for (std::size_t side = 0; const Run* run : {&settled_a, &settled_b}) {
      taken[side].cases.push_back(run->cases[found->second]);
      taken[side++].results.push_back(run->results[found->second]);
    }
  }
  // A row stands for all of a run's identical cases. In a side, those may have met different ones.
  if (!comparison.paired) {
    a.take_results_of(taken[0]);
    b.take_results_of(taken[1]);
  }
}

}  // namespace opscope
