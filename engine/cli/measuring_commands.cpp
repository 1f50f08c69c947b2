#include <CLI/CLI.hpp>

#include "engine/backends/devices.h"
#include "engine/base/names.h"
#include "engine/catalog/golden.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"
#include "engine/measure/budget.h"
#include "engine/measure/profile.h"
#include "engine/report/tables.h"

namespace opscope {
namespace {

struct MeasuringArguments {
  std::optional<ShardChoice> shard;
  bool profile = false;
  std::vector<std::string> golden_files;
};

int print_verifications(const Arguments& arguments, const std::vector<Verification>& rows) {
  print(arguments, rows, verifications_table, encode_verifications);
  const auto failed = [](const Verification& row) { return is_failure(row.verdict.status); };
  return std::ranges::any_of(rows, failed) ? exit_failed : exit_ok;
}

int list_cases(const Arguments& arguments, const MeasuringArguments& own) {
  const DeviceInfo device = find_device(arguments.device);
  Run planned{.cases = select_cases(arguments.selection, device)};
  if (own.shard) {
    keep_shard(planned, *own.shard);
  }
  print(arguments, planned.cases, cases_table, encode_cases);
  say(describe(estimate_run(planned.cases, device, arguments.settings), planned.cases.size()));
  return exit_ok;
}

int profile_selection(const Arguments& arguments) {
  const DeviceInfo device = find_device(arguments.device);
  const std::vector<Case> cases = select_cases(arguments.selection, device);
  std::vector<Verification> rows;
  for (const Verdict& verdict :
       profile_cases(*open_device(device, arguments.settings.device), cases, arguments.settings)) {
    const Case& one = cases[rows.size()];
    rows.push_back({one.key(), one.impl, verdict});
  }
  return print_verifications(arguments, rows);
}

int run_selection(const Arguments& arguments, const MeasuringArguments& own) {
  if (own.profile) {
    return profile_selection(arguments);
  }
  const TerminalRun terminal;
  const DeviceInfo device = find_device(arguments.device);
  return terminal.record_and_print(
      arguments, {device, select_cases(arguments.selection, device), arguments.settings,
                  arguments.label, arguments.history_path(), own.shard});
}

int verify_files(const Arguments& arguments, const MeasuringArguments& own) {
  const DeviceInfo info = find_device(arguments.device);
  const std::vector<std::string> impls =
      names_of(arguments.selection.choices.impls,
               [&](const std::string& name) { return find_implementation(info, name).name; });
  const std::unique_ptr<Device> device = open_device(info, arguments.settings.device);
  std::vector<Verification> rows;
  for (const std::string& file : own.golden_files) {
    std::ranges::move(verify(*device, read_golden(file), impls), std::back_inserter(rows));
  }
  return print_verifications(arguments, rows);
}

}  // namespace

void add_measuring_commands(CLI::App& app, Commands& commands) {
  Arguments& arguments = commands.arguments;
  const auto own = std::make_shared<MeasuringArguments>();
  const auto add = [&](const char* name, const char* help, auto action) -> CLI::App& {
    return commands.add(app, name, help,
                        [&arguments, own, action] { return action(arguments, *own); });
  };
  commands.add(app, "devices", "List the devices, and why any is unavailable", [&arguments] {
    print(arguments, list_devices(), devices_table, encode_devices);
    return exit_ok;
  });
  commands.add(app, "presets", "List the presets", [&arguments] {
    print(arguments, builtin_presets(), presets_table, encode_presets);
    return exit_ok;
  });

  CLI::App& cases = add("cases", "List what a selection would run", list_cases);
  CLI::App& run = add("run", "Check and time a selection, and store the run", run_selection);
  for (CLI::App* selecting : {&cases, &run}) {
    add_selection_options(*selecting, arguments);
    add_device_option(*selecting, arguments);
    add_settings_options(*selecting, arguments);
    selecting
        ->add_option_function<std::string>(
            "--shard", [own](const std::string& text) { own->shard = parse_shard(text); },
            "Only part I of the selection, split into N")
        ->type_name("I/N");
  }
  run.add_flag("--profile", own->profile,
               "Launch each case once in an NVTX range, and store nothing")
      ->excludes("--shard");

  CLI::App& verifying =
      add("verify", "Run golden-format cases through the implementations", verify_files);
  verifying.add_option("FILE", own->golden_files, "Golden cases, in JSON")->required();
  verifying.add_option("--impl", arguments.selection.choices.impls, "Only these implementations")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
  add_device_option(verifying, arguments);
}

}  // namespace opscope
