#pragma once

#include <filesystem>

#include "engine/report/comparison/comparison_report.h"
#include "gui/compare/follow_ups.h"

namespace opscope::gui {

/// All that it takes to make a comparison on another thread.
struct ComparisonJob {
  std::filesystem::path history;
  std::vector<RunInfo> runs;  ///< The base first.
  double threshold = default_threshold;
  FollowUps follow_ups;
  /// An A/B comparison's, in place of what the history has of them. May be null.
  std::shared_ptr<const Sides<Run>> sides;

  struct Outcome {
    std::shared_ptr<const ComparisonReport> report;
    std::string heading;  ///< With a line for each follow-up that has given results to the runs.
    std::string source_diffs;
  };

  /// Throws an InputError.
  Outcome compare() const;
};

}  // namespace opscope::gui
