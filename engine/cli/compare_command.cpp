#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/analysis/comparing/settled.h"
#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"
#include "engine/cli/verdicts.h"
#include "engine/history/history.h"

namespace opscope {
namespace {

struct CompareArguments : VerdictArguments {
  std::vector<std::string> runs;
  bool again = false;
  bool settles = false;
  bool runs_kernels = false;
};

// These two give the runs new results for their unclear cases. They throw Stopped.

void measure_again(const TerminalRun& terminal, const Arguments& arguments,
                   const Question& question, const Comparison& comparison, Run& last) {
  if (comparison.paired) {
    throw InputError("the sides of an A/B comparison are measured again together, by --settle");
  }
  const std::vector<Case> unclear = comparison.open_cases(last, question);
  const RecordedRun recorded = terminal.record(
      request_to_measure_again(last, unclear, arguments.history_path(), terminal.stop_token()));
  if (exit_status_of(recorded) == exit_stopped) {
    throw Stopped();
  }
  last.take_results_of(recorded.run);
  say(measured_again_note(recorded.run) + '.');
}

void settle(const TerminalRun& terminal, const Arguments& arguments, const Question& question,
            const Comparison& comparison, Run& first, Run& last) {
  const PairedRequest request = request_to_settle(first, last, comparison, arguments.history_path(),
                                                  terminal.stop_token(), question);
  const auto [a, b] = terminal.record(request);
  if (std::max(exit_status_of(a), exit_status_of(b)) == exit_stopped) {
    throw Stopped();
  }
  take_settled(first, last, a.run, b.run);
  say(settling_note(a.run, b.run) + '.');
}

int compare(const Arguments& arguments, const CompareArguments& own) {
  const TerminalRun terminal;
  if (own.settles && own.runs.size() > 2) {
    throw InputError("--settle takes two runs");
  }
  History history(arguments.history_path(), History::Access::read);
  auto runs = mapped<Run>(
      own.runs, [&](const std::string& name) { return history.load(history.find(name)); });
  const Question question = own.question(usual_threshold(runs));
  const std::vector<Precedents> precedents = history.precedents(runs);
  RunComparisons compared(runs, question.threshold, precedents);

  const Comparison& newest = compared.comparisons.back();
  const std::size_t unclear = newest.open_cases(runs.back(), question).size();
  const bool measures = unclear > 0 && (own.again || own.settles);
  if (measures) {
    if (own.settles) {
      ask_about_kernels(runs.front().info, own.runs_kernels, terminal.stop_token());
    }
    ask_about_kernels(runs.back().info, own.runs_kernels, terminal.stop_token());
    own.again ? measure_again(terminal, arguments, question, newest, runs.back())
              : settle(terminal, arguments, question, newest, runs.front(), runs.back());
    for (Run& run : runs) {
      run.info.settings.device.environment = concealed(run.info.settings.device.environment);
    }
    compared = {std::move(runs), question.threshold, precedents};
  }
  print_comparisons(arguments, compared);
  if (unclear > 0 && !measures && !question.has_gate()) {
    say(fmt::format(
        "{} unclear{}. Add --settle to let the two set-ups take turns at those{}.",
        counted(unclear, "case"),
        std::ranges::any_of(newest.rows, &ComparisonRow::disturbed) ? " or disturbed" : "",
        compared.comparisons.back().paired
            ? " again, for longer"
            : ", or --again to measure them once more in the last run's set-up"));
  }
  return apply_gate(arguments, compared, question);
}

}  // namespace

void add_compare_command(CLI::App& app, Commands& commands) {
  const auto own = std::make_shared<CompareArguments>();
  CLI::App& command = commands.add(
      app, "compare", "Compare runs with the first one named",
      [&commands, own] { return compare(with_comparison_format(commands.arguments), *own); });
  command.add_option("RUN", own->runs, run_help)->required()->expected(2, -1);
  add_verdict_options(command, commands.arguments, *own);
  command.add_flag("--again", own->again, "First measure the last run's unclear cases again");
  command
      .add_flag("--settle", own->settles,
                "First let the two runs' set-ups take turns at the unclear cases")
      ->excludes("--again");
  add_consent_option(command, own->runs_kernels);
}

}  // namespace opscope
