#include "engine/cli/commands.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <iostream>

#include "engine/backends/devices.h"
#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/cli/progress_line.h"
#include "engine/cli/signal_watcher.h"
#include "engine/history/history.h"
#include "engine/history/recorder.h"
#include "engine/measure/budget.h"
#include "engine/report/records.h"
#include "engine/report/tables.h"

namespace opscope {
namespace {

void say(const std::string& message) {
  std::cerr << printable(message) << '\n';
}

void write_output(const Arguments& arguments, const std::string& text) {
  if (!arguments.output.empty()) {
    write_file(arguments.output, text);
  } else if (!(std::cout << text << std::flush)) {
    throw InputError(fmt::format("cannot write to standard output: {}", std::strerror(errno)));
  }
}

std::string text_of(const Table& table) {
  return to_text(table);
}

std::string text_of(std::string text) {
  return text;
}

/// Writes `data` with `for_people` or `encode`, whichever the format calls for.
template <class Data, class ForPeople, class Encode>
void print(const Arguments& arguments, const Data& data, ForPeople for_people, Encode encode) {
  if (arguments.format == "json" || arguments.format == "csv") {
    write_output(arguments,
                 encode(data, arguments.format == "json" ? Encoding::json : Encoding::csv));
  } else {
    write_output(arguments, text_of(for_people(data)));
  }
}

}  // namespace

int devices_command(const Arguments& arguments) {
  print(arguments, list_devices(), devices_table, encode_devices);
  return exit_ok;
}

int presets_command(const Arguments& arguments) {
  print(arguments, builtin_presets(), presets_table, encode_presets);
  return exit_ok;
}

int cases_command(const Arguments& arguments) {
  const DeviceInfo device = find_device(arguments.device);
  const std::vector<Case> cases = select_cases(arguments.selection, device);
  print(arguments, cases, cases_table, encode_cases);
  say(describe(estimate_run(cases, device, arguments.settings), cases.size()));
  return exit_ok;
}

int run_command(const Arguments& arguments) {
  std::stop_source stop;
  const SignalWatcher signals([&stop] {
    stop.request_stop();
    std::cerr << "\nStopping after the launch in flight. Once more ends at once.\n";
  });
  const DeviceInfo device = find_device(arguments.device);
  const RunRequest request{device, select_cases(arguments.selection, device), arguments.settings,
                           arguments.label, arguments.history_path()};
  const auto announce = [&](const Run& run) {
    say(fmt::format("Run {} on {} ({}): {}; memory budget {}", run.info.id, device.id, device.name,
                    describe(estimate_run(run.cases, device, request.settings), run.cases.size()),
                    format_bytes(memory_budget(request.settings, 0).shared.host)));
  };
  const RecordedRun recorded = [&] {
    const ProgressLine line;
    const auto show = [&](const Progress& now) {
      line.show(now, request.cases[now.position].name);
    };
    return record_run(request, announce, {.on_progress = show}, stop.get_token());
  }();

  print(arguments, recorded.run, run_report, encode_run);
  if (!recorded.save_error.empty()) {
    throw InputError(recorded.save_error +
                     ". The output above is complete, but the history is not");
  }
  if (recorded.run.info.failures > 0) {
    return exit_failed;
  }
  return recorded.run.info.state == RunState::stopped ? exit_stopped : exit_ok;
}

int verify_command(const Arguments& arguments) {
  const DeviceInfo info = find_device(arguments.device);
  const std::vector<std::string> impls =
      names_of(arguments.selection.choices.impls,
               [&](const std::string& name) { return find_implementation(info, name).name; });
  const std::unique_ptr<Device> device = open_device(info, arguments.settings.device);
  std::vector<Verification> rows;
  for (const std::string& file : arguments.operands) {
    std::ranges::move(verify(*device, read_golden(file), impls), std::back_inserter(rows));
  }
  print(arguments, rows, verifications_table, encode_verifications);
  const auto failed = [](const Verification& row) { return is_failure(row.verdict.status); };
  return std::ranges::any_of(rows, failed) ? exit_failed : exit_ok;
}

int history_list_command(const Arguments& arguments) {
  const std::vector<RunInfo> runs = History(arguments.history_path(), History::Access::read).list();
  print(arguments, runs, runs_table, encode_run_list);
  if (runs.empty()) {
    say(fmt::format("There are no runs in {} yet.", arguments.history_path().string()));
  }
  return exit_ok;
}

int history_show_command(const Arguments& arguments) {
  History history(arguments.history_path(), History::Access::read);
  print(arguments, history.load(history.find(arguments.operands.front())), run_report, encode_run);
  return exit_ok;
}

int history_export_command(const Arguments& arguments) {
  History history(arguments.history_path(), History::Access::read);
  std::vector<Run> runs;
  runs.reserve(arguments.operands.size());
  for (const std::string& name : arguments.operands) {
    runs.push_back(history.load(history.find(name)));
  }
  if (std::error_code absent;
      std::filesystem::equivalent(arguments.output, arguments.history_path(), absent)) {
    throw InputError(
        fmt::format("{} is the history itself; export to another file", arguments.output));
  }
  Arguments chosen = arguments;
  if (chosen.format.empty()) {
    chosen.format = to_lower(chosen.output).ends_with(".json") ? "json" : "csv";
  }
  const auto reports = [](const std::vector<Run>& all) {
    return join(names_of(all, run_report), "\n");
  };
  print(chosen, runs, reports, encode_export);
  return exit_ok;
}

}  // namespace opscope
