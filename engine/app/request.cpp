#include "engine/app/request.h"

#include <fmt/format.h>

#include "engine/analysis/disturbed.h"
#include "engine/base/names.h"
#include "engine/catalog/quick_version.h"
#include "engine/catalog/selected_networks.h"
#include "engine/catalog/sides.h"
#include "engine/measure/budget.h"
#include "engine/ops/table.h"
#include "engine/supervisor/machines.h"
#include "engine/wording/differences.h"

namespace opscope {
namespace {

/// How the device is no longer as it was for the run. Empty if it is.
std::string change_since(const RunInfo& run, const MachineRecord& now) {
  for (const Difference& changed : differences_between(run.machine, now)) {
    if (!changed.b.empty()) {
      return changed.describe();
    }
  }
  return "";
}

/// The run's very set-up, without its cases.
Side side_of(const Run& run, const std::stop_token& stop) {
  const RunRequest repeat = request_to_repeat(run, {}, stop);
  MachineRecord now = repeat.device.record;
  now.insert(repeat.device.system.begin(), repeat.device.system.end());
  if (const std::string change = change_since(run.info, now); !change.empty()) {
    throw InputError(
        fmt::format("the set-up of run {} no longer exists ({}), so it cannot take turns",
                    run.info.id, change));
  }
  return {repeat.device, repeat.settings};
}

}  // namespace

std::optional<double> quick_seconds(Selection selection, const DeviceInfo& device,
                                    RunSettings settings, double whole_seconds) {
  if (whole_seconds < long_run_s || selection.is_quick) {
    return std::nullopt;
  }
  selection.is_quick = true;
  settings.max_time_s = std::min(settings.max_time_s, quick_time_s);
  try {
    const double seconds = estimate_run(select_cases(selection, device), device, settings).seconds;
    return 2 * seconds < whole_seconds ? std::optional(seconds) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;  // The filter matches only what it leaves out.
  }
}

std::string question_before_kernels(const RunInfo& run) {
  const auto& [files, python, flags, definitions, tuning] = run.settings.device.plug_ins;
  if (!run.is_imported || run.kernels_allowed || files.size() + definitions.size() == 0) {
    return "";
  }
  const auto name = [](const PlugIn& file) { return file.is_shipped() ? file.name : file.path; };
  std::vector<std::string> names = names_of(definitions, name);
  std::ranges::transform(files, std::back_inserter(names), name);
  return fmt::format(
      "Run {0} was imported, and measuring it again runs code from its author with your rights: "
      "{1}{2}{3}. `opscope history show {0} --format json` shows the source. Run it?",
      run.id, join(names), python.empty() ? "" : ", in the interpreter " + python,
      flags.empty() ? "" : ", with the compiler flags " + flags);
}

bool ask_for_variables(RunInfo& run, const AskForValue& ask) {
  Variables& variables = run.settings.device.environment;
  Variables known = variables;
  for (const std::string& name :
       run.is_imported ? std::vector<std::string>() : reveal_from_environment(known)) {
    std::string question =
        fmt::format("Run {} was given {}, whose value is not kept. Value:", run.id, name);
    for (std::optional<std::string> value; !value || !reveal(variables, name, *value);) {
      if (value = ask(question); !value) {
        return false;
      }
      question = fmt::format("That is not the {} of run {}. Value:", name, run.id);
    }
  }
  return true;
}

std::string side_label(const std::string& shared, std::size_t side) {
  return (shared.empty() ? "" : shared + ' ') + (side == 0 ? 'A' : 'B');
}

PairedRequest request_for_sides(const Selection& selection, const std::string& host,
                                const Sides<SideChoice>& sides, const Question& question,
                                const std::filesystem::path& history, const std::stop_token& stop) {
  Sides<DeviceInfo> devices;
  for (std::size_t side = 0; side < sides.size(); ++side) {
    devices[side] = find_device(host, sides[side].device, sides[side].settings.device, stop);
  }
  auto [cases, left_out] = select_sides(selection, {sides[0].choices, sides[1].choices}, devices);
  return {{{Side{devices[0], sides[0].settings, std::move(cases[0])},
            Side{devices[1], sides[1].settings, std::move(cases[1])}},
           question},
          {sides[0].label, sides[1].label},
          history,
          left_out};
}

PairedRequest request_to_settle(const Run& a, const Run& b, const Comparison& comparison,
                                const std::filesystem::path& history, const std::stop_token& stop,
                                const Question& question) {
  if (a.info.host != b.info.host) {
    throw InputError(
        fmt::format("runs {} and {} are from different machines, which cannot take turns",
                    a.info.id, b.info.id));
  }
  PairedRequest request{
      {{side_of(a, stop), side_of(b, stop)},
       {comparison.threshold, question.gate, question.total_gate}},
      {fmt::format("run {} in turns", a.info.id), fmt::format("run {} in turns", b.info.id)},
      history};
  auto& [before, after] = request.plan.sides;
  // Sides that have taken turns already get twice as long.
  const double time_s = comparison.paired
                            ? std::min(2 * a.info.settings.max_time_s, max_max_time_s)
                            : std::max(default_paired_time_s, a.info.settings.max_time_s);
  before.settings.max_time_s = after.settings.max_time_s = time_s;
  for (const ComparisonRow* row : comparison.open_rows(b, question)) {
    before.cases.push_back(a.cases[row->a.value()]);
    after.cases.push_back(b.cases[row->b.value()]);
  }
  for (Side& side : request.plan.sides) {
    side.cases = with_defined_operators(std::move(side.cases), side.device.defined);
  }
  mark_as_part(before.cases, a.cases);
  mark_as_part(after.cases, b.cases);
  return request;
}

RunRequest request_to_repeat(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop) {
  const RunInfo& info = run.info;
  const DeviceOptions& options = info.settings.device;
  if (info.is_imported && !(info.host.empty() && options.onednn.empty() &&
                            options.environment.empty() && info.whole_models.empty())) {
    throw InputError(fmt::format(
        "run {} was imported, and its --host, --onednn, --env or --end-to-end would run code that "
        "you have not named. Look at them with `opscope history show {} --format json`, and give "
        "them to "
        "`opscope run` yourself",
        info.id, info.id));
  }
  if (const std::string question = question_before_kernels(info); !question.empty()) {
    throw InputError(question + " To agree, add --run-kernels");
  }
  RunSettings settings = info.settings;
  if (const auto lacking = reveal_from_environment(settings.device.environment); !lacking.empty()) {
    throw InputError(fmt::format(
        "run {} was given {} by --env. Such a value may be a secret, so it was not stored. Export "
        "the same value in your shell, and try again",
        info.id, join(lacking)));
  }
  const DeviceInfo device = find_device(info.host, info.device, settings.device, stop);
  return {.device = device,
          .cases = with_defined_operators(run.cases, device.defined),
          .settings = settings,
          .label = info.label,
          .history = history,
          .whole_models = info.whole_models,
          .commit = info.commit};
}

RunRequest request_to_measure_again(const Run& run, std::vector<Case> cases,
                                    const std::filesystem::path& history,
                                    const std::stop_token& stop) {
  RunRequest request = request_to_repeat(run, history, stop);
  if (request.device.name != run.info.device_name) {
    throw InputError(fmt::format("run {} was measured on {}, and {} is {} here", run.info.id,
                                 run.info.device_name, run.info.device, request.device.name));
  }
  request.cases = with_defined_operators(std::move(cases), request.device.defined);
  mark_as_part(request.cases, run.cases);
  request.whole_models.clear();
  request.settings.max_time_s = std::min(2 * request.settings.max_time_s, max_max_time_s);
  request.label = fmt::format("unclear cases of run {}", run.info.id);
  return request;
}

namespace {

RunRequest request_to_go_on(const Run& run, const std::filesystem::path& history,
                            const std::stop_token& stop) {
  const RunInfo& info = run.info;
  if (info.pairing) {
    throw InputError(fmt::format(
        "run {} is one side of an A/B comparison, which cannot be resumed; start a new one",
        info.id));
  }
  RunRequest request = request_to_repeat(run, history, stop);
  if (const std::string change = change_since(info, request.device.record); !change.empty()) {
    throw InputError(fmt::format("run {} was measured on another set-up ({}); repeat it instead",
                                 info.id, change));
  }
  request.resumes = info.id;
  return request;
}

}  // namespace

RunRequest request_to_resume(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop) {
  if (run.unfinished().empty()) {
    throw InputError(fmt::format("run {} has measured all of its cases", run.info.id));
  }
  return request_to_go_on(run, history, stop);
}

std::vector<std::size_t> RunRequest::positions_in(const Run& run) const {
  return retakes_disturbed ? disturbed_cases(run) : run.unfinished();
}

RunRequest request_to_retake(const Run& run, const std::filesystem::path& history,
                             const std::stop_token& stop) {
  if (disturbed_cases(run).empty()) {
    throw InputError(fmt::format("run {} has no disturbed case", run.info.id));
  }
  RunRequest request = request_to_go_on(run, history, stop);
  request.retakes_disturbed = true;
  request.whole_models.clear();
  return request;
}

}  // namespace opscope
