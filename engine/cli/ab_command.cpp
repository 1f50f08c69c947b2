#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/base/names.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"
#include "engine/cli/verdicts.h"
#include "engine/import/kernels/kernel_files.h"

namespace opscope {
namespace {

struct AbArguments : VerdictArguments {
  Sides<std::string> sides;  ///< Their own options.
};

bool is_tuned_over(const PlugIns& plug_ins, const std::string& name) {
  return contains(names_of(plug_ins.tuning, &TunedParameter::name), name);
}

/// Over what was given for both sides.
SideChoice parse_side(const std::string& text, const RunOptions& shared, std::size_t side) {
  RunOptions own{.device = shared.device,
                 .settings = shared.settings,
                 .label = side_label(shared.label, side),
                 .host = shared.host};
  PlugIns& plug_ins = own.settings.device.plug_ins;
  plug_ins.files.clear();
  plug_ins.tuning.clear();
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  add_variant_options(app, own.selection.choices);
  add_device_option(app, own);
  add_settings_options(app, own);
  for (const char* name : {"--max-time", "--memory-budget", "--explore", "--baseline-impl"}) {
    app.remove_option(app.get_option(name));
  }
  try {
    app.parse(text);
  } catch (const CLI::ParseError& error) {
    throw InputError(error.what());
  }
  if (app.remaining_size() > 0) {
    throw InputError(fmt::format(
        "a side has no option {}. It takes {}. Give what is for both outside --a and --b",
        in_quotes(app.remaining().front()),
        join(names_of(app.get_options(), [](const CLI::Option* one) { return one->get_name(); }))));
  }
  if (!own.selection.sweeps.empty()) {
    throw InputError("--threads takes one number here");
  }
  // With a kernel of its own, the side is that kernel alone.
  if (plug_ins.files.empty()) {
    plug_ins.files = shared.settings.device.plug_ins.files;
  } else if (own.selection.choices.impls.empty()) {
    own.selection.choices.impls = plug_ins.user_kernel_names();
  }
  // A kernel as it was before it had parameters can then meet its tuned self.
  for (const TunedParameter& parameter : shared.settings.device.plug_ins.tuning) {
    const auto has_it = [&](const PlugIn& one) {
      return !tuning_named_in(one, {parameter}).empty();
    };
    if (!is_tuned_over(plug_ins, parameter.name) && std::ranges::any_of(plug_ins.files, has_it)) {
      plug_ins.tuning.push_back(parameter);
    }
  }
  plug_ins.add_shipped(own.selection.choices.impls);
  return {own.device, own.settings, own.selection.choices, own.label};
}

int compare_sides(Arguments arguments, const AbArguments& own) {
  const TerminalRun terminal;
  arguments.include_plug_ins();
  for (const std::string& line : arguments.read_shape_files()) {
    say("Not timed in " + line);
  }
  const auto side = [&](std::size_t number) {
    return in_context(side_title(number),
                      [&] { return parse_side(own.sides[number], arguments, number); });
  };
  Sides<SideChoice> sides{side(0), side(1)};
  for (const TunedParameter& parameter :
       std::exchange(arguments.settings.device.plug_ins.tuning, {})) {
    if (std::ranges::none_of(sides, [&](const SideChoice& choice) {
          return is_tuned_over(choice.settings.device.plug_ins, parameter.name);
        })) {
      throw InputError("neither side has a kernel that takes " + parameter.name);
    }
  }
  for (const SideChoice& choice : sides) {
    // Their kernels decide on the default device too.
    if (choice.device.empty() && !choice.settings.device.plug_ins.files.empty()) {
      arguments.settings.device = choice.settings.device;
    }
  }
  // This also offers to copy opscope to a server, and says why the CPU is the default.
  const DeviceInfo usual = arguments.choose_device(terminal.stop_token());
  for (SideChoice& choice : sides) {
    choice.device = choice.device.empty() ? usual.id : choice.device;
  }
  const Question question = own.question();
  const PairedRequest request =
      request_for_sides(arguments.selection_on(usual), arguments.host, sides, question,
                        arguments.history_path(), terminal.stop_token());
  if (request.left_out > 0) {
    say(fmt::format("Left out: {} that only one side has.", counted(request.left_out, "case")));
  }

  const auto [a, b] = terminal.record(request);
  const RunComparisons compared({a.run, b.run}, question.threshold);
  print_comparisons(arguments, compared);
  const int status = std::max(exit_status_of(a), exit_status_of(b));
  const int of_gate = status == exit_stopped ? status : apply_gate(arguments, compared, question);
  return status == exit_ok ? of_gate : status;
}

}  // namespace

void add_ab_command(CLI::App& app, Commands& commands) {
  const auto own = std::make_shared<AbArguments>();
  Arguments& arguments = commands.arguments;
  const auto run = [&app, &arguments, own] {
    if (app.get_subcommand("ab")->count("--max-time") == 0) {
      arguments.settings.max_time_s = default_paired_time_s;
    }
    return compare_sides(with_comparison_format(arguments), *own);
  };
  CLI::App& command =
      commands.add(app, "ab", "Let two set-ups take turns, and say whether B is slower", run);
  command.add_option("--a", own->sides[0], R"(Side A's own options, such as --a="--threads 2")")
      ->type_name("OPTIONS");
  command.add_option("--b", own->sides[1], "Side B's own options")->type_name("OPTIONS");
  add_verdict_options(command, arguments, *own);
  add_selection_options(command, arguments);
  add_device_option(command, arguments);
  add_server_options(command, arguments);
  add_settings_options(command, arguments);
  command.remove_option(command.get_option("--explore"));
  command.remove_option(command.get_option("--baseline-impl"));
  command.get_option("--max-time")
      ->description(fmt::format("The most sampling time per case and side (default {})",
                                default_paired_time_s));
}

}  // namespace opscope
