#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/change.h"
#include "engine/model/differences.h"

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
  bool newly_failed = false;           ///< Valid in A; `wrong` or an `error` in B.
  std::vector<std::string> notes;

  Change change() const { return judgement ? judgement->change : Change::unmatched; }
};

/// Run B against run A.
struct Comparison {
  double threshold = default_threshold;
  bool across_devices = false;
  std::vector<Difference> differences;
  std::vector<ComparisonRow> rows;  ///< In A's order, then those that only B has.
  std::optional<double> geomean;    ///< Of the ratios, over the rows that have one.

  std::size_t count(Change change) const;
  /// "2 slower, 10 same; geomean 1.08× over 12 cases".
  std::string summary() const;
  /// The rows that are shown to be slower by more than `share`, or that newly fail.
  std::vector<ComparisonRow> regressions(double share) const;
  /// B's cases whose verdict is `unclear`.
  std::vector<Case> unclear_cases(const Run& b) const;
};

/// On one model of device, cases are matched by key. Otherwise problems are, and each side takes
/// its fastest valid implementation.
Comparison compare_runs(const Run& a, const Run& b, double threshold = default_threshold);

/// Several runs, each compared with the first.
struct RunComparisons {
  RunComparisons(std::vector<Run> compared, double threshold);

  std::vector<Run> runs;
  std::vector<Comparison> comparisons;  ///< Number i is of run i + 1.
};

}  // namespace opscope
