#include <CLI/CLI.hpp>
#include <iostream>

#include "engine/cli/commands.h"

namespace opscope {
namespace {

int run_program(int argc, const char* const* argv) {
  Arguments arguments;
  int (*chosen)(const Arguments&) = nullptr;
  CLI::App app("Checked benchmarks of deep-learning operators.", "opscope");
  app.fallthrough();  // So that --db and --format may stand anywhere.
  app.require_subcommand(0, 1);
  app.footer("Every command takes --db FILE and --format table|csv|json.");
  add_history_option(app, arguments);
  app.add_option("--format", arguments.format, "The form of the output")
      ->transform(CLI::IsMember({"table", "csv", "json"}, CLI::ignore_case));

  const auto command = [&](CLI::App& parent, const char* name, const char* help, auto action) {
    return parent.add_subcommand(name, help)->callback([&chosen, action] { chosen = action; });
  };
  command(app, "devices", "List the devices, and why any is unavailable", devices_command);
  command(app, "presets", "List the presets", presets_command);
  for (CLI::App* selecting :
       {command(app, "cases", "List what a selection would run", cases_command),
        command(app, "run", "Check and time a selection, and store the run", run_command)}) {
    add_selection_options(*selecting, arguments);
    add_device_option(*selecting, arguments);
    add_settings_options(*selecting, arguments);
  }

  CLI::App* const verify =
      command(app, "verify", "Run golden-format cases through the implementations", verify_command);
  verify->add_option("FILE", arguments.operands, "Golden cases, in JSON")->required();
  verify->add_option("--impl", arguments.selection.choices.impls, "Only these implementations")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("LIST");
  add_device_option(*verify, arguments);

  CLI::App& history = *app.add_subcommand("history", "Stored runs")->require_subcommand(1);
  constexpr const char* run_help = "An id, a label, or latest";
  command(history, "list", "List the runs, newest first", history_list_command);
  command(history, "show", "Show one run", history_show_command)
      ->add_option_function<std::string>(
          "RUN", [&](const std::string& name) { arguments.operands = {name}; }, run_help)
      ->required();
  CLI::App* const exporting = command(
      history, "export", "Write runs as CSV, or as JSON with every sample", history_export_command);
  exporting->add_option("RUN", arguments.operands, run_help)->required();
  exporting->add_option("-o,--output", arguments.output, "Write to a file")->type_name("FILE");

  if (const std::optional<int> status = parse_arguments(app, argc, argv)) {
    return *status;
  }
  if (!chosen) {
    std::cerr << app.help();
    return exit_bad_input;
  }
  return chosen(arguments);
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
  return opscope::report_errors("opscope", [&] { return opscope::run_program(argc, argv); });
}
