#pragma once

#include "engine/analysis/comparing/comparison.h"
#include "engine/document/chart.h"
#include "engine/document/prose.h"
#include "engine/document/table.h"
#include "engine/report/comparison/set_ups.h"
#include "engine/report/results/sample_charts.h"

namespace opscope {

Answer answer_for(const RunComparisons& compared);

/// A ratio only if it is a clear one.
KeyFigure verdict_figure(const Judgement& judged, const std::string& label);

/// Comparisons for people. Rows of the table and positions in the charts are numbered alike, from
/// the largest slow-down to the largest gain, with the unmatched last. Where there is a total, they
/// go by the time gained or lost.
class ComparisonReport {
 public:
  explicit ComparisonReport(RunComparisons compared);
  ComparisonReport(const ComparisonReport&) = delete;  // It points into its runs.
  ComparisonReport& operator=(const ComparisonReport&) = delete;

  const RunComparisons& compared() const { return compared_; }

  /// For each later run: its title against the first's, what differs, any totals, and the summary.
  std::string heading(bool with_totals = true) const;
  /// Of the user's kernels, from the first run to each other. Empty if they are the same.
  std::string source_diffs() const;
  /// "Run 2 against Run 1".
  std::string title() const;
  Table table() const;
  /// That of each row.
  std::vector<const Case*> cases() const;
  Chart ratio_chart() const;
  /// Of each network's first total that could be judged, for the last run.
  std::vector<const TotalChange*> headline_totals() const;
  Chart waterfall(const TotalChange& total) const;
  const ModelsBySetUp& models() const { return models_; }
  /// Each case's time in every run.
  Chart times_chart() const;
  /// The last run's, over the first's. The last must have ceilings.
  Chart roofline() const;
  const std::string& label_of(std::size_t position) const { return entries_.at(position).label; }
  /// The times of one row's case in every run.
  std::vector<NamedResult> results_of(std::size_t position) const;
  std::string describe_row(std::size_t position) const;
  /// For a terminal.
  std::string text() const;

 private:
  struct Entry {
    std::size_t comparison;
    std::size_t row;
    std::string label;
  };
  /// A timed result, and the number of its run.
  struct Side {
    std::size_t run;
    const Result* result;
    std::size_t position;  ///< Of the row that it is in.
  };

  std::string caption() const;
  /// In an A/B comparison, one case may be set against several. Adds those to its labels.
  void name_opponents();
  const ComparisonRow& row_of(const Entry& entry) const;
  const Case& case_of(const Entry& entry) const;
  /// Those rows that are about the same case, by the position of the first.
  std::map<std::size_t, std::vector<Side>> sides_by_case() const;

  RunComparisons compared_;
  ModelsBySetUp models_{compared_.runs};
  std::vector<Entry> entries_;
  std::map<std::size_t, std::vector<Side>> sides_;
};

}  // namespace opscope
