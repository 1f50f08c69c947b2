#include "engine/report/html.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "engine/render/html_page.h"
#include "engine/report/comparison/totals.h"
#include "engine/report/contents.h"
#include "engine/report/results/details.h"
#include "engine/report/results/error_report.h"
#include "engine/report/results/results_table.h"
#include "engine/report/run_report.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

constexpr const char* measuring_method =
    "Each output was checked against a reference before it was timed. A wrong one has no time, and "
    "an inexact one is lossy by the library's design. Cases were visited in rounds spread over the "
    "run. Samples that met another program were set aside, and a result with too few others is "
    "disturbed. A time is the median of the samples. Its interval, which the charts draw as a thin "
    "line, runs from the lowest round's median to the highest. The limit comes from ceilings that "
    "were measured on the same device, in the same run.";

constexpr const char* comparing_method =
    "A case is slower or faster only if the change passes the threshold, and is more than the "
    "noise could account for. It is the same only if it is shown to be within the threshold, and "
    "unclear otherwise. Where the sides took turns, each fresh pair of workers gave one ratio, and "
    "the range is Student's 99.9% interval of those. Elsewhere it follows from the scatter of the "
    "rounds, or of identical runs in the history. The geomean is over the cases that are valid and "
    "calm in both runs.";

/// The headline comes first. A chart of groups has that of every layer folded below it.
void add_charts(const Contents& contents, HtmlPage& page) {
  const Listing summary = contents.listing({.grouping = contents.grouping});
  const Listing whole = contents.listing({});
  std::vector<std::size_t> order(contents.charts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](std::size_t i) { return i == contents.headline; });
  for (const std::size_t number : order) {
    page.begin_section(contents.charts[number].name);
    const Chart chart = contents.chart(number, summary);
    page.add_chart(chart);
    if (chart.is_summary) {
      page.begin_fold("Every layer");
      page.add_chart(contents.chart(number, whole));
      page.end_fold();
    }
  }
  if (summary.arrangement.is_summary()) {
    page.begin_section("Results by group");
    page.add_table(*summary.table);
  }
}

void add_set_up(const Run& run, const std::vector<Detail>& details, HtmlPage& page) {
  page.begin_section("About " + run_title(run.info));
  page.add_details(details);
  page.begin_fold("The machine");
  page.add_details(machine_details(run.info));
  page.end_fold();
}

}  // namespace

std::string run_html(const Run& run) {
  const Contents contents = contents_of(run);
  HtmlPage page(contents.title, run_title(run.info) + ", " + run_summary(run), contents.answer);
  add_charts(contents, page);
  page.begin_section("Results");
  page.add_table(*contents.table);
  page.add_text(reasons_and_warnings(run));
  page.add_code(wrong_outputs_text(run));
  add_set_up(run, contents.details, page);
  page.begin_section("Method");
  page.add_text(measuring_method);
  return page.text(fmt::format("opscope {}", opscope_version()));
}

std::string comparison_html(const ComparisonReport& report) {
  const RunComparisons& compared = report.compared();
  const Contents contents = contents_of(report);
  HtmlPage page(contents.title, local_time(compared.runs.back().info.started_at), contents.answer);
  if (const Table totals = totals_table(compared); !totals.rows.empty()) {
    page.begin_section("Totals");
    page.add_table(totals);
  }
  if (!report.models().measures().empty()) {
    page.begin_section("Models by set-up");
    page.add_table(report.models().table());
  }
  page.begin_section("What differs");
  page.add_text(report.heading(false));
  page.add_code(report.source_diffs());
  add_charts(contents, page);
  page.begin_section("Samples of the first case");
  page.add_chart(distribution_chart(report.label_of(0), report.results_of(0)));
  page.begin_section("Verdicts");
  page.add_table(*contents.table);
  for (const Run& run : compared.runs) {
    add_set_up(run, run_details(run), page);
  }
  page.begin_section("Method");
  page.add_text(fmt::format("{}\n\n{} The threshold is {:g}%.", measuring_method, comparing_method,
                            100 * compared.comparisons.front().threshold));
  return page.text(fmt::format("opscope {}", opscope_version()));
}

}  // namespace opscope
