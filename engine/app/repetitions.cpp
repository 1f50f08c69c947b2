#include "engine/app/repetitions.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/statistics/statistics.h"

namespace opscope {

bool may_repeat(const RunInfo& one, const RunInfo& other) {
  const auto facts = [](const RunInfo& run) {
    return std::tie(run.cases, run.device_name, run.host, run.presets, run.settings.device.threads,
                    run.settings.cache, run.settings.fill);
  };
  return !one.pairing && !other.pairing && facts(one) == facts(other) &&
         kernels_of(one) == kernels_of(other);
}

const Repetitions::Outline& Repetitions::outline_of(const RunInfo& run, History& history) {
  const std::string state = fmt::format("{} {} {}", run.uuid, run.results, run.ended_at);
  if (const auto known = outlines_.find(state); known != outlines_.end()) {
    return known->second;
  }
  const std::vector<std::string> kernels = kernels_of(run);
  Outline outline{{run.id}};
  std::vector<double> times;
  bool is_calm = true;
  for (const CaseTime& time : history.case_times(run.id)) {
    outline.cases += stable_hash(time.key);
    const std::string key = time.key.substr(0, time.key.find(",algorithm="));
    if (kernels.empty() || contains(kernels, parse_key_fields(key)["impl"])) {
      outline.repetition.has_failed = outline.repetition.has_failed || time.has_failed;
      is_calm = is_calm && !time.is_disturbed;
      times.insert(times.end(), time.us ? 1 : 0, time.us.value_or(0));
    }
  }
  if (run.state == RunState::finished && !outline.repetition.has_failed && !times.empty()) {
    (is_calm ? outline.repetition.us : outline.repetition.rough_us) = geometric_mean(times);
    outline.timed = times.size();
  }
  return outlines_[state] = outline;
}

std::vector<Repetition> Repetitions::up_to(const RunInfo& run, std::size_t most,
                                           std::span<const RunInfo> runs, History& history) {
  const Outline own = outline_of(run, history);
  std::vector<Repetition> found{own.repetition};
  std::size_t read = 0;
  for (const RunInfo& other :
       std::ranges::subrange(std::ranges::find(runs, run.uuid, &RunInfo::uuid), runs.end())) {
    if (other.uuid == run.uuid || found.size() == most || !may_repeat(run, other) ||
        ++read > 4 * most) {
      continue;
    }
    if (const Outline& theirs = outline_of(other, history); theirs.cases == own.cases) {
      found.insert(found.begin(), theirs.repetition);
      if (own.timed > 0 && theirs.timed != own.timed) {
        found.front().us = found.front().rough_us = std::nullopt;
      }
    }
  }
  return found;
}

}  // namespace opscope
