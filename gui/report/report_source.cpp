#include "gui/report/report_source.h"

#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "engine/report/results/details.h"
#include "engine/report/trend/trend_report.h"

namespace opscope::gui {
namespace {

Chart stored_trend(const Case& one, const std::filesystem::path& history) {
  try {
    return trend_chart(one, History(history, History::Access::read).trend(one.key()));
  } catch (const InputError& error) {
    return {.id = "trend", .title = "There is no trend", .subtitle = error.what()};
  }
}

std::string first_details(const Run& run, std::size_t position) {
  constexpr std::size_t lines = 4;
  const std::vector<Detail> details = case_details(run, position);
  std::string text = run.cases[position].name;
  for (const Detail& detail : std::span(details).first(std::min(lines, details.size()))) {
    text += '\n' + detail.label + ": " + detail.text;
  }
  return text;
}

}  // namespace

ReportSource source_of(const std::shared_ptr<const Run>& run,
                       const std::filesystem::path& history) {
  return {run,
          contents_of(*run),
          "Trend of the selected case",
          [run, history](std::size_t position) {
            return stored_trend(run->cases.at(position), history);
          },
          [run](std::size_t position) { return first_details(*run, position); },
          [run] { return encode_run(*run, Encoding::csv); },
          [run] { return run_html(*run); },
          "opscope-run" + std::to_string(run->info.id),
          &run->info};
}

ReportSource source_of(const std::shared_ptr<const ComparisonReport>& report) {
  const auto id = [](const Run& run) { return std::to_string(run.info.id); };
  return {report,
          contents_of(*report),
          "Samples of the selected case",
          [report](std::size_t position) { return report->distribution_chart(position); },
          [report](std::size_t position) { return report->describe_row(position); },
          [report] { return encode_comparisons(report->compared(), Encoding::csv); },
          [report] { return comparison_html(*report); },
          "opscope-compare" + join(names_of(report->compared().runs, id), "-")};
}

}  // namespace opscope::gui
