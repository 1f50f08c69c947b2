#include "engine/app/browsing.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/run_report.h"
#include "engine/report/set_up.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// On two models of device, it is the problems that are compared.
bool share_a_case(const RunInfo& one, const std::vector<CaseTime>& ours, const RunInfo& other,
                  const std::vector<CaseTime>& theirs) {
  const auto name = [&](const CaseTime& time) {
    return std::string_view(time.key).substr(
        0, one.device_name == other.device_name ? time.key.size() : time.key.find(",impl="));
  };
  std::set<std::string_view> names;
  std::ranges::transform(ours, std::inserter(names, names.end()), name);
  return are_paired(one, other) || std::ranges::any_of(theirs, [&](const CaseTime& time) {
           return names.contains(name(time));
         });
}

/// For a side of an A/B comparison, that of the comparison.
KeyFigure first_figure(const Run& run, std::span<const RunInfo> runs, History& history) {
  const auto partner =
      std::ranges::find_if(runs, [&](const RunInfo& other) { return are_paired(run.info, other); });
  if (partner == runs.end()) {
    return answer_for(run).figures.at(0);
  }
  std::vector<Run> sides{history.load(run.info.id), history.load(partner->id)};
  std::ranges::sort(sides, {}, [](const Run& side) { return side.info.pairing->side; });
  const double threshold = usual_threshold(sides);
  const Answer answer = answer_for(RunComparisons(std::move(sides), threshold));
  return answer.figures.empty() ? KeyFigure{"No verdict"} : answer.figures[0];
}

}  // namespace

RunDigest digest_of(const RunInfo& run, std::span<const RunInfo> runs, History& history,
                    Repetitions& repetitions) {
  constexpr std::int64_t most_cases = 5000;  // More would take seconds.
  constexpr std::size_t longest_trend = 12;
  RunDigest digest{
      .subject = what_was_run(run),
      .found = {counted(run.results, "result"),
                run.failures > 0 ? fmt::format("{} failed", run.failures) : "", run.failures > 0},
      .trend = repetitions.up_to(run, longest_trend, runs, history)};
  if (run.cases <= most_cases) {
    const Run whole = history.load(run.id, History::Samples::medians);
    if (std::ranges::none_of(
            whole.cases, [&](const Case& one) { return contains(kernels_of(run), one.impl); })) {
      digest.subject = run_subject(whole);
    } else if (run.presets.empty()) {
      digest.subject += ": " + run_subject(whole);
    }
    digest.sizes = dtypes_and_batches(whole);
    digest.found = first_figure(whole, runs, history);
  }
  return digest;
}

std::vector<std::int64_t> pair_to_compare(std::span<const RunInfo> runs, History& history) {
  constexpr std::size_t most_read = 30;
  std::vector<const RunInfo*> newest;
  std::ranges::transform(runs.first(std::min(runs.size(), most_read)), std::back_inserter(newest),
                         [](const RunInfo& run) { return &run; });
  const auto pinned = std::ranges::find(runs, true, &RunInfo::is_baseline);
  std::map<std::int64_t, std::vector<CaseTime>> read;
  const auto times_of = [&](const RunInfo& run) -> const std::vector<CaseTime>& {
    return read.contains(run.id) ? read[run.id] : read[run.id] = history.case_times(run.id);
  };
  for (const RunInfo* run : newest) {
    std::vector<const RunInfo*> partners = newest;
    std::ranges::stable_partition(partners, [&](const RunInfo* other) {
      return may_repeat(*run, *other) || are_paired(*run, *other);
    });
    if (pinned != runs.end()) {
      partners.insert(partners.begin(), &*pinned);
    }
    for (const RunInfo* other : partners) {
      if (other != run && share_a_case(*run, times_of(*run), *other, times_of(*other))) {
        return {run->id, other->id};
      }
    }
  }
  return {};
}

}  // namespace opscope
