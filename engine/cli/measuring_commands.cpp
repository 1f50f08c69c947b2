#include <CLI/CLI.hpp>

#include "engine/base/units.h"
#include "engine/catalog/whole_models.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"
#include "engine/measure/budget.h"
#include "engine/measure/profile.h"
#include "engine/report/listings/listings.h"
#include "engine/supervisor/servers/packing.h"
#include "engine/supervisor/servers/serve.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

struct MeasuringArguments {
  std::optional<ShardChoice> shard;
  bool profile = false;
  std::vector<std::string> left_out;  ///< By the imports.
  std::string preset_name;
  bool replace = false;
};

void offer_quick_version(const Arguments& arguments, const DeviceInfo& device,
                         std::span<const Case> cases) {
  if (const std::optional<double> seconds =
          quick_seconds(arguments.selection_on(device), device, arguments.settings,
                        estimate_run(cases, device, arguments.settings).seconds)) {
    say("With --quick, a smaller version takes about " + format_duration(*seconds) + '.');
  }
}

int list_cases(const Arguments& arguments, const MeasuringArguments& own) {
  const DeviceInfo device = arguments.choose_device();
  Run planned;
  planned.cases = arguments.cases_on(device);
  if (own.shard) {
    keep_shard(planned, *own.shard);
  }
  print(arguments, planned.cases, cases_table, [&](const auto& cases, Encoding encoding) {
    return encode_cases(cases, encoding, own.left_out);
  });
  say(describe(estimate_run(planned.cases, device, arguments.settings), planned.cases.size()));
  offer_quick_version(arguments, device, own.shard ? std::span<const Case>() : planned.cases);
  return exit_ok;
}

int profile_selection(const Arguments& arguments) {
  const DeviceInfo device = arguments.choose_device();
  const std::vector<Case> cases = arguments.cases_on(device);
  std::vector<Verification> rows;
  for (const Verdict& verdict :
       profile_cases(*open_in_workers(device, arguments.settings.device, {}, true), cases,
                     arguments.settings)) {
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
  const DeviceInfo device = arguments.choose_device(terminal.stop_token());
  RunRequest request{device,
                     arguments.cases_on(device),
                     arguments.settings,
                     arguments.label,
                     arguments.history_path(),
                     own.shard,
                     0,
                     arguments.explores};
  request.whole_models = whole_models_of(arguments.selection, request.cases);
  request.commit = arguments.commit;
  offer_quick_version(arguments, device, own.shard ? std::span<const Case>() : request.cases);
  return terminal.record_and_print(arguments, request);
}

int list_presets(const Arguments& arguments, const MeasuringArguments& /*own*/) {
  const PresetShelf shelf = all_presets();
  print(arguments, shelf.presets, presets_table, encode_presets);
  std::ranges::for_each(shelf.problems, say);
  return exit_ok;
}

int save_preset(const Arguments& arguments, const MeasuringArguments& own) {
  const Selection& selection = arguments.selection;
  const Preset preset =
      preset_of_cases(own.preset_name, select_cases(selection, arguments.choose_device()),
                      selection.picks_implementations());
  say("Saved " + preset.name + " in " + save_user_preset(preset, own.replace).string());
  return exit_ok;
}

int delete_preset(const Arguments& /*arguments*/, const MeasuringArguments& own) {
  delete_user_preset(own.preset_name);
  return exit_ok;
}

}  // namespace

void add_measuring_commands(CLI::App& app, Commands& commands) {
  Arguments& arguments = commands.arguments;
  const auto own = std::make_shared<MeasuringArguments>();
  const auto add = [&](const char* name, const char* help, auto action,
                       CLI::App* parent = nullptr) -> CLI::App& {
    return commands.add(parent ? *parent : app, name, help, [&arguments, own, action] {
      arguments.include_plug_ins();
      own->left_out = arguments.read_shape_files();
      for (const std::string& line : own->left_out) {
        say("Not timed in " + line);
      }
      return action(arguments, *own);
    });
  };
  CLI::App& devices =
      commands.add(app, "devices", "List the devices, and what any of them lacks", [&arguments] {
        const TerminalRun terminal;
        print(arguments, arguments.survey_devices(false, terminal.stop_token()), devices_report,
              encode_devices);
        return exit_ok;
      });
  add_server_options(devices, arguments);
  add_worker_options(devices, arguments);
  commands.add(app, "serve", "Measure for an opscope that has connected with --host",
               []() -> int { serve(); });
  // For scripts/bundle: a folder, then other programs whose libraries it is to have.
  const auto paths = std::make_shared<std::vector<std::filesystem::path>>();
  const auto pack = [paths, &arguments] {
    pack_into(paths->front(), {paths->begin() + 1, paths->end()}, arguments.settings.device.onednn,
              {});
    return exit_ok;
  };
  CLI::App& packing = *commands.add(app, "pack", "", pack).group("");
  packing.add_option("paths", *paths)->required();
  packing.add_option("--onednn", arguments.settings.device.onednn);
  CLI::App& presets = *add("presets", "List the presets", list_presets).require_subcommand(0, 1);
  CLI::App& save = add("save", "Save a selection as a preset of your own", save_preset, &presets);
  for (CLI::App* naming :
       {&save, &add("delete", "Delete a preset of your own", delete_preset, &presets)}) {
    naming->add_option("NAME", own->preset_name, "The preset's name")->required();
  }
  save.add_flag("--replace", own->replace, "Even if there is one of that name");
  add_selection_options(save, arguments);
  add_device_option(save, arguments);

  CLI::App& cases = add("cases", "List what a selection would run", list_cases);
  CLI::App& run = add("run", "Check and time a selection, and store the run", run_selection);
  for (CLI::App* selecting : {&cases, &run}) {
    add_selection_options(*selecting, arguments);
    add_device_option(*selecting, arguments);
    add_server_options(*selecting, arguments);
    add_settings_options(*selecting, arguments);
    selecting
        ->add_option_function<std::string>(
            "--shard", [own](const std::string& text) { own->shard = parse_shard(text); },
            "Only part I of the selection, split into N")
        ->type_name("I/N");
  }
  add_run_options(run, arguments);
  run.add_flag("--profile", own->profile,
               "Launch each case once in an NVTX range, and store nothing")
      ->excludes("--shard", "--host", "--end-to-end", "--commit");
}

}  // namespace opscope
