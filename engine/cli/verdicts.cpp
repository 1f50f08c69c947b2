#include "engine/cli/verdicts.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/cli/output.h"
#include "engine/report/comparison_report.h"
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

}  // namespace

Question VerdictArguments::question(double usual_threshold) const {
  return {threshold.value_or(std::min(usual_threshold, fail_above.value_or(usual_threshold))),
          fail_above};
}

void add_verdict_options(CLI::App& app, Arguments& arguments, VerdictArguments& own) {
  add_percent(app, "--threshold", own.threshold, "The least change that counts (default 5)");
  add_percent(app, "--fail-above", own.fail_above,
              "Exit with 1 if a case is shown to be slower by more, or newly fails");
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

int apply_gate(const RunComparisons& compared, std::optional<double> gate) {
  int status = exit_ok;
  for (std::size_t i = 0; gate && i < compared.comparisons.size(); ++i) {
    const Comparison& comparison = compared.comparisons[i];
    const std::int64_t id = compared.runs[i + 1].info.id;
    const std::vector<ComparisonRow> regressions = comparison.regressions(*gate);
    const std::size_t disturbed =
        std::ranges::count(comparison.rows, true, &ComparisonRow::disturbed);
    const auto has_interval = [](const ComparisonRow& row) {
      return row.judgement && row.judgement->has_interval();
    };
    if (comparison.paired && comparison.geomean && regressions.empty() &&
        std::ranges::none_of(comparison.rows, has_interval)) {
      throw InputError(
          fmt::format("runs {} and {} were stopped too early, so the gate has nothing to judge",
                      compared.runs.front().info.id, id));
    }
    if (!comparison.geomean && regressions.empty()) {
      throw InputError(
          fmt::format("runs {} and {} have no {} case in common, so the gate has nothing to judge",
                      compared.runs.front().info.id, id, disturbed > 0 ? "undisturbed" : "valid"));
    }
    if (disturbed > 0) {
      say(fmt::format("The gate could not judge {} of run {}, which another program disturbed.",
                      counted(disturbed, "case"), id));
    }
    const auto is_lost = [&](const ComparisonRow& row) {
      return compared.runs.front().timed(row.a) && !row.judgement && !row.newly_failed;
    };
    if (const auto lost = std::ranges::count_if(comparison.rows, is_lost); lost > 0) {
      say(fmt::format("The gate could not judge {} for which run {} has no time.",
                      counted(lost, "case"), id));
    }
    for (const ComparisonRow& row : regressions) {
      say(fmt::format("Regression in run {}: {}: {} ({})", id, row.name,
                      row.judgement ? format_speedup(1 / row.judgement->ratio) : join(row.notes),
                      row.key));
      status = exit_failed;
    }
  }
  return status;
}

}  // namespace opscope
