#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/comparing/total_changes.h"
#include "engine/model/past_results.h"
#include "engine/wording/differences.h"

namespace opscope {

struct ComparisonRow {
  /// The case's key; across devices, without the implementation.
  std::string key;
  std::string name;
  // Positions in the two runs.
  std::optional<std::size_t> a;
  std::optional<std::size_t> b;
  std::optional<Judgement> judgement;  ///< There if both sides are valid.
  bool inexact = false;                ///< Either side is.
  bool disturbed = false;              ///< Either side is, so that it has no verdict.
  bool on_fewer_threads = false;       ///< Its sides took fewer, since the CPU was busy.
  bool newly_failed = false;           ///< `wrong` or an `error` in B, and not in A.
  std::vector<std::string> notes;
  double change_us = 0;  ///< B's time less A's, with the case's count.

  Change change() const { return judgement ? judgement->change : Change::unmatched; }
  /// Whether its whole interval is slower by more than `share`.
  bool is_shown_above(double share) const;
  /// Whether a gate at `share` can neither pass it nor fail it.
  bool is_undecided_at(double share) const;
};

/// Run B against run A.
struct Comparison {
  double threshold = default_threshold;
  bool across_devices = false;
  bool paired = false;  ///< The runs are the two sides of one A/B comparison.
  std::vector<Difference> differences;
  std::vector<ComparisonRow> rows;   ///< In A's order, then those that only B has.
  std::optional<Judgement> geomean;  ///< Of the ratios, over the rows that are not disturbed.
  std::size_t with_precedents = 0;   ///< The rows whose drift is known from identical runs.
  std::vector<TotalChange> totals;
  /// If the runs differ in nothing but the user's kernels: those, and the geomean of their cases.
  std::vector<std::string> kernels;
  std::optional<Judgement> of_kernels;

  std::size_t count(Change change) const;
  /// The rows of which `mark` holds, such as `&ComparisonRow::disturbed`.
  std::size_t count(bool ComparisonRow::* mark) const {
    return std::ranges::count(rows, true, mark);
  }
  /// "2 slower, 10 same; geomean 1.08× slower (1.06 – 1.10× slower) over 12 cases: slower".
  std::string summary() const;
  /// Those whose verdict, or a gate's, could change if they were measured again.
  std::vector<const ComparisonRow*> open_rows(const Run& b, const Question& question = {}) const;
  /// B's cases in those.
  std::vector<Case> open_cases(const Run& b, const Question& question = {}) const;
};

/// On one model of device, cases are matched by key. Otherwise problems are, and each side takes
/// its fastest valid implementation. The sides of an A/B comparison are matched by position.
Comparison compare_runs(const Run& a, const Run& b, double threshold = default_threshold,
                        const Precedents& precedents = {}, const StoredRule& rule = {});

/// Gives `a` and `b` the results of an A/B comparison of some of their cases, where that has an
/// interval or a failure.
void take_settled(Run& a, Run& b, const Run& settled_a, const Run& settled_b);

/// Whether they are the two sides of one A/B comparison, in either order.
bool are_paired(const RunInfo& a, const RunInfo& b);

/// For two sides, the one that they were measured for. Otherwise the default.
double usual_threshold(std::span<const Run> runs);

/// Several runs, each compared with the first.
struct RunComparisons {
  /// `precedents` is empty, or has an entry for each later run.
  RunComparisons(std::vector<Run> compared, double threshold,
                 std::span<const Precedents> precedents = {});

  std::vector<Run> runs;
  std::vector<Comparison> comparisons;  ///< Number i is of run i + 1.
};

}  // namespace opscope
