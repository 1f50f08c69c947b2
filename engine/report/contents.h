#pragma once

#include <span>

#include "engine/document/arrangement.h"
#include "engine/document/prose.h"
#include "engine/model/problem.h"
#include "engine/model/run.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/wording/labels.h"

namespace opscope {

/// The case that each row of a table is about.
using RowCases = std::span<const Case* const>;

class CaseRows final : public RowSubjects {
 public:
  explicit CaseRows(RowCases cases) : cases_(cases) {}

  std::vector<std::string> groups(Grouping grouping) const override;
  std::string words(std::size_t row) const override { return case_label(*cases_[row]); }
  std::string whole(std::size_t row) const override {
    return cases_[row]->origin.network ? cases_[row]->origin.network->name : cases_[row]->preset;
  }
  std::int64_t count(std::size_t row) const override { return cases_[row]->count; }

 private:
  RowCases cases_;
};

/// What the window and an HTML page show of a run or a comparison, which must outlive it.
struct Contents {
  struct NamedChart {
    std::string name;
    std::function<Chart()> make;
  };

  std::string title;
  Answer answer;
  std::shared_ptr<const Table> table;
  std::vector<const Case*> cases;  ///< One for each row.
  std::vector<NamedChart> charts;
  std::size_t headline = 0;            ///< The chart to show first.
  Grouping grouping = Grouping::none;  ///< To start with.
  std::vector<Detail> details;         ///< Of a run.

  Listing listing(const Arrangement& arrangement) const {
    return arrange(table, CaseRows(cases), arrangement);
  }
  Chart chart(std::size_t number, const Listing& listing) const;
};

Contents contents_of(const Run& run);
Contents contents_of(const ComparisonReport& report);

}  // namespace opscope
