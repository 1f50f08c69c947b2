#include "engine/app/earlier_saves.h"

#include <fmt/format.h>

#include "engine/app/repetitions.h"
#include "engine/base/names.h"
#include "engine/report/comparison/comparison_report.h"

namespace opscope {
namespace {

/// Empty if more than the kernels differs, or nothing can be judged.
std::optional<Judgement> judge_save(std::int64_t earlier, std::int64_t now, History& history) {
  const std::vector<Run> runs{history.load(earlier), history.load(now)};
  return compare_runs(runs[0], runs[1], default_threshold, history.precedents(runs).at(0))
      .of_kernels;
}

}  // namespace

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
