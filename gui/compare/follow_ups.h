#pragma once

#include <span>

#include "engine/model/run.h"

namespace opscope::gui {

/// Runs that were made to clear up a comparison's unclear cases. Whenever the runs that asked for
/// them are compared, their results stand in for the unclear ones.
class FollowUps {
 public:
  /// The next runs to be offered are for these: one that is measured again, or two that take turns.
  void expect_for(std::vector<std::string> uuids) { askers_ = std::move(uuids); }
  /// Whether so many are expected.
  bool expects(std::size_t runs) const { return runs == askers_.size(); }
  /// Takes runs that are expected, in place of their own earlier state.
  void take(std::vector<Run> runs);
  /// Whether all the runs that they are expected for are among these.
  bool are_for(std::span<const RunInfo> picked) const;
  /// Forgets those that are no longer stored.
  void keep_only(std::span<const RunInfo> stored);
  /// Returns a line for each that has given results to the runs.
  std::string apply(std::vector<Run>& compared) const;

 private:
  struct FollowUp {
    std::vector<std::string> askers;
    std::shared_ptr<const std::vector<Run>> runs;  ///< One for each asker.
  };

  std::vector<std::string> askers_;
  std::vector<FollowUp> all_;
};

}  // namespace opscope::gui
