#include "engine/cli/verdicts.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/analysis/comparing/gate.h"
#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/cli/output.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/html.h"

namespace opscope {
namespace {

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

std::string gate_option(const char* flag, std::optional<double> gate) {
  return gate ? fmt::format(" {} {:g}", flag, 100 * *gate) : "";
}

}  // namespace

Question VerdictArguments::question(double usual_threshold) const {
  const double least = std::min({usual_threshold, fail_above.value_or(usual_threshold),
                                 fail_total_above.value_or(usual_threshold)});
  return {threshold.value_or(least), fail_above, fail_total_above};
}

void add_verdict_options(CLI::App& app, Arguments& arguments, VerdictArguments& own) {
  add_percent(app, "--threshold", own.threshold, "The least change that counts (default 5)");
  add_percent(app, "--fail-above", own.fail_above,
              "Exit with 1 if a case is slower by more or fails, and with 3 if that is undecided");
  add_percent(app, "--fail-total-above", own.fail_total_above,
              "The same for each network's total, however single cases have changed");
  app.add_option("-o,--output", arguments.output, "Write to a file")->type_name("FILE");
}

Arguments with_comparison_format(const Arguments& arguments) {
  Arguments chosen = with_format_of_output(arguments, "table");
  if (chosen.format != "html") {
    chosen_encoding(chosen);
  }
  // A comparison may measure for minutes before it writes.
  const std::filesystem::path folder = std::filesystem::path(chosen.output).parent_path();
  if (std::error_code unread; !folder.empty() && !std::filesystem::is_directory(folder, unread)) {
    throw InputError(fmt::format("cannot write {}: there is no such folder", chosen.output));
  }
  return chosen;
}

void print_comparisons(const Arguments& arguments, const RunComparisons& compared) {
  const ComparisonReport report(compared);
  if (arguments.format == "html") {
    write_output(arguments, comparison_html(report));
    return;
  }
  print(arguments, report, &ComparisonReport::text,
        [](const ComparisonReport& all, Encoding encoding) {
          return encode_comparisons(all.compared(), encoding);
        });
}

int apply_gate(const Arguments& arguments, const RunComparisons& compared,
               const Question& question) {
  constexpr std::array statuses{exit_ok, exit_undecided, exit_bad_input, exit_failed};
  GateOutcome worst = GateOutcome::passed;
  const Run& first = compared.runs.front();
  for (std::size_t i = 0; question.has_gate() && i < compared.comparisons.size(); ++i) {
    const Run& later = compared.runs[i + 1];
    const auto [outcome, reasons] = judge_gate(first, later, compared.comparisons[i], question);
    worst = std::max(worst, outcome);
    for (const std::string& reason : reasons) {
      say(outcome == GateOutcome::nothing_to_judge
              ? "The gate has nothing to judge: " + reason + '.'
              : fmt::format("{} in run {}: {}",
                            outcome == GateOutcome::failed ? "Regression" : "Undecided",
                            later.info.id, reason));
    }
    if (outcome == GateOutcome::undecided) {
      const bool can_take_turns =
          first.info.host == later.info.host &&
          (compared.comparisons[i].paired || !compared.comparisons[i].across_devices);
      say(fmt::format(
          "To settle them: opscope compare {} {} {}{}{}{}", first.info.id, later.info.id,
          can_take_turns ? "--settle" : "--again", gate_option("--fail-above", question.gate),
          gate_option("--fail-total-above", question.total_gate),
          arguments.history.empty() ? ""
                                    : " --db " + shell_word(arguments.history_path().string())));
    }
  }
  return statuses.at(static_cast<std::size_t>(worst));
}

}  // namespace opscope
