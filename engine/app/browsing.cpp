#include "engine/app/browsing.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/run_report.h"
#include "engine/report/set_up.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::vector<std::string> kernels_of(const RunInfo& run) {
  return run.settings.device.plug_ins.user_kernel_names();
}

/// By what a list of runs shows, so that most need not be read.
bool may_repeat(const RunInfo& one, const RunInfo& other) {
  const auto facts = [](const RunInfo& run) {
    return std::tie(run.cases, run.device_name, run.host, run.presets, run.settings.device.threads,
                    run.settings.cache, run.settings.fill);
  };
  return !one.pairing && !other.pairing && facts(one) == facts(other) &&
         kernels_of(one) == kernels_of(other);
}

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

/// Empty if more than the kernels differs, or nothing can be judged.
std::optional<Judgement> judge_save(std::int64_t earlier, std::int64_t now, History& history) {
  const std::vector<Run> runs{history.load(earlier), history.load(now)};
  return compare_runs(runs[0], runs[1], default_threshold, history.precedents(runs).at(0))
      .of_kernels;
}

}  // namespace

const Repetitions::Outline& Repetitions::outline_of(const RunInfo& run, History& history) {
  const std::string state = fmt::format("{} {} {}", run.uuid, run.results, run.ended_at);
  if (const auto known = outlines_.find(state); known != outlines_.end()) {
    return known->second;
  }
  const std::vector<std::string> kernels = kernels_of(run);
  Outline outline{{run.id}};
  std::vector<double> times;
  bool is_whole = run.state == RunState::finished;
  for (const CaseTime& time : history.case_times(run.id)) {
    outline.cases += stable_hash(time.key);
    const std::string impl = time.key.substr(time.key.find(",impl=") + 1);
    if (kernels.empty() || contains(kernels, split(impl, ',').at(0).substr(impl.find('=') + 1))) {
      outline.repetition.has_failed = outline.repetition.has_failed || time.has_failed;
      is_whole = is_whole && !time.has_failed && !time.is_disturbed;
      times.insert(times.end(), time.us ? 1 : 0, time.us.value_or(0));
    }
  }
  if (is_whole && !times.empty()) {
    outline.repetition.us = geometric_mean(times);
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
        found.front().us.reset();
      }
    }
  }
  return found;
}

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

void add_earlier_saves(const RunInfo& run, History& history, Answer& answer) {
  constexpr std::size_t most_saves = 200;
  if (kernels_of(run).empty() || run.state != RunState::finished) {
    return;
  }
  const std::vector<RunInfo> runs = history.list();
  const auto hashes = [](const RunInfo& info) {
    return names_of(info.settings.device.plug_ins.files, &PlugIn::hash);
  };
  std::vector<Repetition> saves = Repetitions().up_to(run, most_saves, runs, history);
  const auto is_this_save = [&](const Repetition& save) {
    return hashes(*std::ranges::find(runs, save.run, &RunInfo::id)) == hashes(run);
  };
  // The last figure says how far the others can be trusted, and stays.
  const auto put_first = [&](KeyFigure figure) {
    answer.figures.insert(answer.figures.begin(), std::move(figure));
    if (answer.figures.size() > most_figures) {
      answer.figures.erase(answer.figures.end() - 2);
    }
  };
  if (saves.back().has_failed) {
    return;
  }
  saves.pop_back();
  const auto previous = std::ranges::find_if_not(saves.rbegin(), saves.rend(), is_this_save);
  const bool skips_one = previous != saves.rend() && !previous->us;
  const bool has_earlier = previous != saves.rend();
  std::erase_if(saves, [](const Repetition& save) { return !save.us; });
  const auto last = std::ranges::find_if_not(saves.rbegin(), saves.rend(), is_this_save);
  if (last == saves.rend()) {
    if (has_earlier) {
      put_first({"No verdict", "since no earlier save is right and undisturbed"});
    }
    return;
  }
  const Repetition best = std::ranges::min(saves, {}, &Repetition::us);
  const std::string name_of_last = skips_one ? "the last good save" : "the last save";
  std::vector<std::pair<std::int64_t, std::string>> rivals{
      {last->run, name_of_last + (best.run == last->run ? ", the best until now" : "")}};
  if (is_this_save(best)) {
    put_first({"The best save", fmt::format("as it was in run {}", best.run)});
  } else if (best.run != last->run) {
    rivals.insert(rivals.begin(), {best.run, "the best save"});
  }
  for (const auto& [id, name] : rivals) {
    const std::string label = fmt::format("against {} (run {})", name, id);
    const std::optional<Judgement> judged = judge_save(id, run.id, history);
    put_first(judged ? verdict_figure(*judged, label)
                     : KeyFigure{"No verdict", label + ": disturbed, or with other settings"});
  }
}

}  // namespace opscope
