#include "gui/compare/follow_ups.h"

#include <algorithm>

#include "engine/analysis/comparing/comparison.h"
#include "engine/analysis/comparing/settled.h"
#include "engine/base/names.h"

namespace opscope::gui {

void FollowUps::take(std::vector<Run> runs) {
  std::erase_if(all_, [&](const FollowUp& follow_up) {
    return follow_up.runs->front().info.uuid == runs[0].info.uuid;
  });
  all_.push_back({askers_, std::make_shared<const std::vector<Run>>(std::move(runs))});
}

bool FollowUps::are_for(std::span<const RunInfo> picked) const {
  return std::ranges::all_of(askers_, [&](const std::string& uuid) {
    return std::ranges::find(picked, uuid, &RunInfo::uuid) != picked.end();
  });
}

void FollowUps::keep_only(std::span<const RunInfo> stored) {
  const auto is_gone = [&](const Run& run) {
    return std::ranges::find(stored, run.info.uuid, &RunInfo::uuid) == stored.end();
  };
  std::erase_if(all_, [&](const FollowUp& follow_up) {
    return std::ranges::any_of(*follow_up.runs, is_gone);
  });
}

std::string FollowUps::apply(std::vector<Run>& compared) const {
  const auto picked = [&](const std::string& uuid) {
    const auto found =
        std::ranges::find(compared, uuid, [](const Run& run) { return run.info.uuid; });
    return found == compared.end() ? nullptr : &*found;
  };
  std::string lines;
  for (const auto& [askers, shared_runs] : all_) {
    const std::vector<Run>& runs = *shared_runs;
    // Beside its own follow-up, a run keeps its results, or they would be compared with themselves.
    if (!std::ranges::all_of(askers, picked) ||
        std::ranges::any_of(runs, [&](const Run& run) { return picked(run.info.uuid); })) {
      continue;
    }
    if (runs.size() == 1) {
      picked(askers[0])->take_results_of(runs[0]);
      lines += measured_again_note(runs[0]) + '\n';
    } else {
      take_settled(*picked(askers[0]), *picked(askers[1]), runs[0], runs[1]);
      lines += settling_note(runs[0], runs[1]) + '\n';
    }
  }
  return lines;
}

}  // namespace opscope::gui
