#include "engine/report/run_text.h"

#include <fmt/format.h>

#include "engine/analysis/passes.h"
#include "engine/base/text.h"
#include "engine/model/labels.h"
#include "engine/report/answers/answer.h"
#include "engine/report/answers/speedup_words.h"
#include "engine/report/cells.h"
#include "engine/report/details.h"
#include "engine/report/error_report.h"
#include "engine/report/model_report.h"
#include "engine/report/network_report.h"
#include "engine/report/ranking.h"
#include "engine/report/results_table.h"
#include "engine/report/roofline_report.h"

namespace opscope {
namespace {

using namespace cells;

Table speedup_table(const Run& run, const Speedup& speedup) {
  Table table{{{"Layer"},
               {"Variant"},
               {plain_words(speedup.baseline_name), true},
               {"Time", true},
               {"Speed-up", true},
               {"Interval", true},
               {"Notes"}}};
  for (const SpeedupRow& row : speedup.rows) {
    const std::optional<Ratio>& ratio = row.ratio;
    Cell time = time_of(run.timed(row.contender));
    time.text += row.extra && ratio ? " + " + time_of(run.timed(row.extra)).text : "";
    table.rows.push_back(
        {words(run.cases[speedup.is_of_neighbours() ? row.baseline : row.contender].name),
         words(variant_words(run, speedup, speedup.variants[row.variant])),
         time_of(run.timed(row.baseline)), time, words(ratio ? format_speedup(ratio->value) : ""),
         words(ratio ? format_speedups(ratio->low, ratio->high) : ""),
         words(ratio ? marked("", ratio->inexact) : missing_reason(run, speedup, row))});
  }
  return table;
}

std::string speedups_report(const RunAnalysis& analysis) {
  std::string report;
  for (const Speedup& speedup : analysis.speedups) {
    report += '\n' + speedup_title(speedup) + '\n';
    for (const SpeedupVariant& variant : speedup.variants) {
      if (!speedup.is_of_neighbours()) {
        report += fmt::format("  {}: {}\n", variant_words(analysis.run, speedup, variant),
                              speedup.describe(variant));
      }
    }
    // Beside a more telling comparison, that of layouts gets only its geomeans.
    if (&speedup == analysis.speedups.data() || speedup.id != "layout") {
      report += '\n' + to_text(speedup_table(analysis.run, speedup));
    }
  }
  return report;
}

Table passes_table(const Passes& passes) {
  Table table{{{"Layer"}, {"Series"}}};
  for (const std::string_view name : pass_names) {
    table.columns.push_back({std::string(name), true});
  }
  for (std::size_t i = 0; i < passes.rows.size(); ++i) {
    for (const PassSeries& series : passes.series) {
      std::vector<Cell>& row = table.rows.emplace_back(
          std::vector{words(passes.rows[i]), words(plain_words(series.name))});
      for (const PassTime& time : series.rows[i]) {
        row.push_back(words(
            time.timing ? marked(format_time(time.timing->median_us), time.inexact, time.disturbed)
                        : ""));
      }
    }
  }
  return table;
}

}  // namespace

std::string run_report(const Run& run) {
  const RunAnalysis analysis(run);
  const Answer answer = answer_for(analysis);
  std::string report = printable(run_title(run.info) + ", " + run_summary(run)) +
                       (run.info.notes.empty() ? "" : "\nNotes: " + printable(run.info.notes)) +
                       "\n\n" + to_text(answer) + '\n' + to_text(results_table(analysis));
  if (const std::string ceilings = describe_ceilings(run.info.ceilings); !ceilings.empty()) {
    report += "\nCeilings: " + printable(ceilings) + '\n';
  }
  if (const std::string notes = reasons_and_warnings(run); !notes.empty()) {
    report += '\n' + notes + wrong_outputs_text(run);
  }
  if (const std::optional<Passes> passes = find_passes(run)) {
    report += "\nPasses\n\n" + to_text(passes_table(*passes));
  }
  const std::string rankings = ranking_report(run);  // It says all that the speed-ups would.
  report += (rankings.empty() ? speedups_report(analysis) : rankings) + network_report(run) +
            model_report(run);
  if (answer.to_try) {
    report += fmt::format(
        "\nTo see whether other channels, another layout or another dtype speed up {}:\n  {} "
        "--neighbours\n",
        shortened(printable(run.cases[*answer.to_try].name), 80),
        printable(repeat_command(run, *answer.to_try)));
  }
  return report;
}

}  // namespace opscope
