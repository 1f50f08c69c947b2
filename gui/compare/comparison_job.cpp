#include "gui/compare/comparison_job.h"

#include "engine/history/history.h"
#include "gui/widgets/task_queue.h"

namespace opscope::gui {

ComparisonJob::Outcome ComparisonJob::compare() const {
  History stored(history, History::Access::read);
  std::vector<Run> compared;
  for (const RunInfo& info : runs) {
    const auto is_side = [&](std::size_t side) {
      return sides && (*sides)[side].info.uuid == info.uuid;
    };
    compared.push_back(is_side(0) || is_side(1) ? (*sides)[is_side(0) ? 0 : 1]
                                                : stored.load(info.id));
  }
  // Sides that took turns are judged by those alone.
  const bool is_paired = runs.size() == 2 && are_paired(runs[0], runs[1]);
  const std::vector<Precedents> precedents =
      is_paired ? std::vector<Precedents>() : stored.precedents(compared);
  const std::string joined = follow_ups.apply(compared);
  const auto report = freed_elsewhere(std::make_shared<const ComparisonReport>(
      RunComparisons(std::move(compared), threshold, precedents)));
  return {report, report->heading() + joined, report->source_diffs()};
}

}  // namespace opscope::gui
