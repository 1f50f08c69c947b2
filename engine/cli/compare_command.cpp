#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/cli/output.h"
#include "engine/cli/terminal_run.h"
#include "engine/history/history.h"
#include "engine/report/comparison_report.h"
#include "engine/report/html.h"

namespace opscope {
namespace {

struct CompareArguments {
  std::vector<std::string> runs;
  std::optional<double> threshold;
  std::optional<double> fail_above;
  bool again = false;
};

void add_percent(CLI::App& app, const std::string& flag, std::optional<double>& share,
                 const char* help) {
  const auto read = [&share, flag](double percent) {
    if (!std::isfinite(percent) || percent < 0) {
      throw InputError(fmt::format("{} must be a percentage of 0 or more, not {}", flag, percent));
    }
    share = percent / 100;
  };
  app.add_option_function<double>(flag, read, help)->type_name("PERCENT");
}

int apply_gate(const RunComparisons& compared, double share) {
  int status = exit_ok;
  for (std::size_t i = 0; const Comparison& comparison : compared.comparisons) {
    const std::int64_t id = compared.runs[++i].info.id;
    const std::vector<ComparisonRow> regressions = comparison.regressions(share);
    if (!comparison.geomean && regressions.empty()) {
      throw InputError(fmt::format(
          "runs {} and {} have no valid case in common, so the gate has nothing to judge",
          compared.runs.front().info.id, id));
    }
    for (const ComparisonRow& row : regressions) {
      say(fmt::format("Regression in run {}: {}: {} ({})", id, row.name,
                      row.judgement ? format_ratio(row.judgement->ratio) : join(row.notes),
                      row.key));
      status = exit_failed;
    }
  }
  return status;
}

int compare(const Arguments& arguments, const CompareArguments& own) {
  const TerminalRun terminal;
  if (arguments.format != "html") {
    chosen_encoding(arguments);
  }
  History history(arguments.history_path(), History::Access::read);
  std::vector<Run> runs;
  runs.reserve(own.runs.size());
  for (const std::string& name : own.runs) {
    runs.push_back(history.load(history.find(name)));
  }
  const double threshold =
      own.threshold.value_or(std::min(default_threshold, own.fail_above.value_or(1)));

  if (own.again) {
    Run& last = runs.back();
    const std::vector<Case> unclear =
        compare_runs(runs.front(), last, threshold).unclear_cases(last);
    if (!unclear.empty()) {
      const RecordedRun recorded = terminal.record(
          request_to_measure_again(last, unclear, arguments.history_path(), terminal.stop_token()));
      if (exit_status_of(recorded) == exit_stopped) {
        return exit_stopped;
      }
      last.take_results_of(recorded.run);
      say(fmt::format("Below, the {} that were unclear are from run {}.",
                      counted(unclear.size(), "case"), recorded.run.info.id));
    }
  }

  const ComparisonReport report({std::move(runs), threshold});
  if (arguments.format == "html") {
    write_output(arguments, comparison_html(report));
  } else {
    print(arguments, report, &ComparisonReport::text,
          [](const ComparisonReport& all, Encoding encoding) {
            return encode_comparisons(all.compared(), encoding);
          });
  }
  const std::size_t unclear = report.compared().comparisons.back().count(Change::unclear);
  if (unclear > 0 && !own.again) {
    say(fmt::format("{} unclear. Add --again to measure those once more, for longer.",
                    counted(unclear, "case")));
  }
  return own.fail_above ? apply_gate(report.compared(), *own.fail_above) : exit_ok;
}

}  // namespace

void add_compare_command(CLI::App& app, Commands& commands) {
  const auto own = std::make_shared<CompareArguments>();
  CLI::App& command =
      commands.add(app, "compare", "Compare runs with the first one named", [&commands, own] {
        return compare(with_format_of_output(commands.arguments, "table"), *own);
      });
  command.add_option("RUN", own->runs, run_help)->required()->expected(2, -1);
  add_percent(command, "--threshold", own->threshold, "The least change that counts (default 5)");
  add_percent(command, "--fail-above", own->fail_above,
              "Exit with 1 if a case is shown to be slower by more, or newly fails");
  command.add_flag("--again", own->again, "First measure the last run's unclear cases again");
  command.add_option("-o,--output", commands.arguments.output, "Write to a file")
      ->type_name("FILE");
}

}  // namespace opscope
