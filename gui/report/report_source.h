#pragma once

#include <filesystem>

#include "engine/report/contents.h"

namespace opscope::gui {

/// All that a panel needs of one run or comparison. It is made and used off the window's thread,
/// but for `describe_row` and `on_shown`.
struct ReportSource {
  std::shared_ptr<const void> subject;  ///< What the rest points into.
  Contents contents;
  /// More charts, which follow the selected case.
  struct CaseChart {
    std::string id;
    std::string name;
    std::function<Chart(std::size_t position)> make;
  };
  std::vector<CaseChart> case_charts;
  std::function<std::string(std::size_t position)> describe_row;
  std::function<std::string()> csv;
  std::function<std::string()> json;
  std::function<std::string()> html;
  std::string file_stem;         ///< "opscope-run3".
  const RunInfo* run = nullptr;  ///< Null for a comparison.
  std::size_t disturbed = 0;     ///< How many cases can be measured again.
  std::function<void()> on_shown;
};

/// Samples, trends and earlier saves come from `history`.
ReportSource source_of(const std::shared_ptr<const Run>& run, const std::filesystem::path& history);
ReportSource source_of(const std::shared_ptr<const ComparisonReport>& report);

}  // namespace opscope::gui
