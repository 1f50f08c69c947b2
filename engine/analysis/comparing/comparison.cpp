#include "engine/analysis/comparing/comparison.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "engine/analysis/comparing/rows.h"
#include "engine/base/names.h"

namespace opscope {
namespace {

/// Each distinct one once.
void add_case_differences(const Run& a, const Run& b, Comparison& comparison) {
  std::set<std::string> seen;
  for (const ComparisonRow& row : comparison.rows) {
    for (const Difference& difference : differences_between(a.cases[*row.a], b.cases[*row.b])) {
      if (seen.insert(difference.describe()).second) {
        comparison.differences.push_back(difference);
      }
    }
  }
}

std::optional<Judgement> geomean_of(const Comparison& comparison) {
  std::vector<Judgement> judgements;
  for (const ComparisonRow& row : comparison.rows) {
    if (row.judgement && !row.disturbed) {
      judgements.push_back(*row.judgement);
    }
  }
  return judgements.empty() ? std::nullopt
                            : std::optional(judge_together(judgements, comparison.threshold));
}

/// A row stands for all layers of its network that have its key.
void add_changes(const Run& a, const Run& b, Comparison& comparison) {
  const auto name = [](const Case& one) {
    return fmt::format("{} {} {}", one.key(), one.fill,
                       one.origin.network ? one.origin.network->name : one.place());
  };
  std::map<std::string, std::int64_t> counts;
  std::set<std::string> seen;  // A side may have a case once for each that it meets.
  for (const Case& one : b.cases) {
    counts[name(one)] += seen.insert(name(one) + one.place()).second ? one.count : 0;
  }
  for (ComparisonRow& row : comparison.rows) {
    if (row.judgement) {
      row.change_us = static_cast<double>(counts.at(name(b.cases[*row.b]))) *
                      (b.timed(row.b)->timing->median_us - a.timed(row.a)->timing->median_us);
    }
  }
}

/// Before the differences have any of cases or of algorithms.
void add_kernels_ratio(const Run& a, const Run& b, Comparison& comparison) {
  const auto is_of_a_kernel = [](const Difference& one) {
    return one.name.starts_with(kernel_fact("")) || one.name.starts_with(runtime_fact(""));
  };
  if (!std::ranges::all_of(comparison.differences, is_of_a_kernel)) {
    return;
  }
  std::vector<Judgement> judgements;
  for (const ComparisonRow& row : comparison.rows) {
    if (!row.judgement || row.disturbed || !is_users(b.info, b.cases[*row.b].impl)) {
      continue;
    }
    const Case& after = b.cases[*row.b];
    const auto is_its_own = [&](const Difference& one) {
      return !is_fact_of_another(one.name, after.impl);
    };
    if (a.cases[*row.a].problem.key() == after.problem.key() &&
        (a.cases[*row.a].impl != after.impl ||
         std::ranges::any_of(comparison.differences, is_its_own))) {
      add_once(comparison.kernels, after.impl);
      judgements.push_back(*row.judgement);
    }
  }
  if (!judgements.empty()) {
    comparison.of_kernels = judge_together(judgements, comparison.threshold);
  }
}

/// Each distinct change once, and in the notes of the rows that have it.
void add_algorithm_changes(const Run& a, const Run& b, Comparison& comparison) {
  std::map<std::pair<std::string, std::string>, std::size_t> changes;
  for (ComparisonRow& row : comparison.rows) {
    if (!row.judgement) {
      continue;
    }
    const Difference change{"algorithm", a.results[*row.a]->algorithm,
                            b.results[*row.b]->algorithm};
    // A plug-in's algorithm is its own name.
    const bool is_named_already =
        change.a == a.cases[*row.a].impl && change.b == b.cases[*row.b].impl;
    if (change.a != change.b && !is_named_already) {
      ++changes[{change.a, change.b}];
      row.notes.push_back(change.describe());
    }
  }
  for (const auto& [names, count] : changes) {
    comparison.differences.push_back(
        {"algorithm of " + counted(count, "case"), names.first, names.second});
  }
}

}  // namespace

std::size_t Comparison::count(Change change) const {
  return std::ranges::count(rows, change, &ComparisonRow::change);
}

std::string Comparison::summary() const {
  const std::size_t disturbed = count(&ComparisonRow::disturbed);
  std::vector<std::string> parts;
  for (const Change change :
       {Change::slower, Change::faster, Change::same, Change::unclear, Change::unmatched}) {
    if (const std::size_t own = count(change) - (change == Change::unclear ? disturbed : 0);
        own > 0) {
      parts.push_back(fmt::format("{} {}", own, name_of(change)));
    }
  }
  if (disturbed > 0) {
    parts.push_back(fmt::format("{} disturbed", disturbed));
  }
  if (const auto fewer = count(&ComparisonRow::on_fewer_threads); fewer > 0) {
    parts.back() += fmt::format("; {} measured on fewer threads", fewer);
  }
  if (!geomean) {
    return join(parts) +
           (disturbed > 0 ? "; no case is calm in both" : "; no case is valid in both");
  }
  return fmt::format("{}; geomean {} over {}{}: {}", join(parts), geomean->ratio_text(),
                     counted(rows.size() - count(Change::unmatched) - disturbed, "case"),
                     std::ranges::any_of(rows, &ComparisonRow::inexact) ? ", some inexact" : "",
                     geomean->finding());
}

bool ComparisonRow::is_shown_above(double share) const {
  return judgement && judgement->is_shown_above(share);
}

bool ComparisonRow::is_undecided_at(double share) const {
  return judgement && !is_shown_above(share) &&
         (judgement->ratio > 1 + share || disturbed || on_fewer_threads);
}

std::vector<const ComparisonRow*> Comparison::open_rows(const Run& b,
                                                        const Question& question) const {
  std::set<std::string> in_open_totals;
  for (const TotalChange& total : totals) {
    if (question.total_gate && total.is_gated && total.judgement &&
        total.judgement->is_undecided_at(*question.total_gate)) {
      for (const LayerChange& layer : total.layers) {
        in_open_totals.insert(layer.b ? b.cases[*layer.b].key() : "");
      }
    }
  }
  std::vector<const ComparisonRow*> open;
  for (const ComparisonRow& row : rows) {
    if (row.change() == Change::unclear || (question.gate && row.is_undecided_at(*question.gate)) ||
        (row.judgement && !in_open_totals.empty() &&
         in_open_totals.contains(b.cases[*row.b].key()))) {
      open.push_back(&row);
    }
  }
  return open;
}

std::vector<Case> Comparison::open_cases(const Run& b, const Question& question) const {
  return mapped<Case>(open_rows(b, question),
                      [&](const ComparisonRow* row) { return b.cases[*row->b]; });
}

bool are_paired(const RunInfo& a, const RunInfo& b) {
  return a.pairing && a.pairing->partner == b.uuid;
}

double usual_threshold(std::span<const Run> runs) {
  return runs.size() == 2 && are_paired(runs[0].info, runs[1].info)
             ? runs[0].info.pairing->question.threshold
             : default_threshold;
}

Comparison compare_runs(const Run& a, const Run& b, double threshold, const Precedents& precedents,
                        const StoredRule& rule) {
  const bool across = a.info.device_name != b.info.device_name;
  const bool paired = are_paired(a.info, b.info);
  Comparison comparison{threshold, across, paired, differences_between(a, b)};
  match_rows(a, b, comparison);
  const JudgeLayer judge_layer = judge_rows(a, b, precedents, rule, comparison);
  add_changes(a, b, comparison);
  add_kernels_ratio(a, b, comparison);
  comparison.totals = compare_totals(a, b, judge_layer, threshold);
  if (paired) {
    add_case_differences(a, b, comparison);
  }
  if (!across) {
    add_algorithm_changes(a, b, comparison);
  }
  comparison.geomean = geomean_of(comparison);
  return comparison;
}

RunComparisons::RunComparisons(std::vector<Run> compared, double threshold,
                               std::span<const Precedents> precedents)
    : runs(std::move(compared)) {
  const Precedents none;
  for (std::size_t i = 1; i < runs.size(); ++i) {
    comparisons.push_back(compare_runs(runs.front(), runs[i], threshold,
                                       precedents.empty() ? none : precedents[i - 1]));
  }
}

}  // namespace opscope
