#include <CLI/CLI.hpp>
#include <iostream>

#include "engine/app/completion.h"
#include "engine/base/names.h"
#include "engine/cli/commands.h"

namespace opscope {

CLI::App& Commands::add(CLI::App& parent, const char* name, const char* help, Action action) {
  // The innermost command is called back first.
  return *parent.add_subcommand(name, help)->callback([this, action = std::move(action)] {
    chosen = chosen ? chosen : action;
  });
}

namespace {

int run_program(int argc, const char* const* argv) {
  Commands commands;
  CLI::App app("Checked benchmarks of deep-learning operators.", "opscope");
  app.fallthrough();  // So that --db and --format may stand anywhere.
  app.require_subcommand(0, 1);
  app.footer(
      "Every command takes --format table|csv|json; some, gbench or html. All but self-test take "
      "--db FILE.");
  add_history_option(app, commands.arguments);
  app.add_option("--format", commands.arguments.format, "The form of the output")
      ->transform(CLI::IsMember(names_of(output_formats), CLI::ignore_case));
  add_measuring_commands(app, commands);
  add_kernel_commands(app, commands);
  add_history_commands(app, commands);
  add_compare_command(app, commands);
  add_ab_command(app, commands);
  add_self_test_command(app, commands);

  if (const std::optional<int> status = parse_arguments(app, argc, argv)) {
    return *status;
  }
  if (!commands.chosen) {
    std::cerr << app.help();
    return exit_bad_input;
  }
  return commands.chosen();
}

}  // namespace
}  // namespace opscope

int main(int argc, char** argv) {
  return opscope::report_errors("opscope", [&] { return opscope::run_program(argc, argv); });
}
