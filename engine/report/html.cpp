#include "engine/report/html.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/model/labels.h"
#include "engine/report/details.h"
#include "engine/report/error_report.h"
#include "engine/report/palette.h"
#include "engine/report/svg.h"
#include "engine/report/tables.h"

namespace opscope {
namespace {

constexpr std::string_view page_style = R"(
:root { color-scheme: light dark }
body { font: 14px/1.45 system-ui, sans-serif; max-width: 1100px; margin: 2em auto; padding: 0 1em }
figure { margin: 2em 0 }
figcaption { text-align: center }
figcaption span { margin: 0 .7em; display: inline-block }
figcaption i { display: inline-block; width: .8em; height: .8em; margin-right: .3em }
svg { width: 100%; font-size: 12px }
text { fill: currentColor; stroke: Canvas; stroke-width: 3px; paint-order: stroke }
.grid { stroke: #8884 }
.interval { stroke: currentColor }
.guide { stroke: #888; stroke-dasharray: 5 3; fill: none }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px }
th, td { padding: 2px 8px; text-align: left; vertical-align: top; white-space: pre }
td:last-child { white-space: pre-wrap }
tr:nth-child(even) { background: #8882 }
.number { text-align: right }
pre { white-space: pre-wrap; font: inherit }
.code { white-space: pre; overflow-x: auto; font: 12px/1.2 monospace }
)";

constexpr std::string_view measuring_method = R"(<p>
Each output was checked against a reference before it was timed. A <i>wrong</i> one has no time; an
<i>inexact</i> one is lossy by the library's design. Cases were visited in rounds spread over the
run. Samples that waited for a CPU were set aside, and a result with too few others is
<i>disturbed</i>. A time is the median of the samples, and its interval runs from the lowest round's
median to the highest. The limit comes from ceilings that were measured on the same device, in the same run.
</p>
)";

constexpr std::string_view comparing_method = R"(<p>
A case is <i>slower</i> or <i>faster</i> only if the change passes the threshold, and is more than
the noise could account for. It is the <i>same</i> only if it is shown to be within the threshold,
and <i>unclear</i> otherwise. Where the sides took turns, each fresh pair of workers gave one ratio,
and the range is Student's 99.9% interval of those. Elsewhere it follows from the scatter of the
rounds, or of identical runs in the history. The geomean is over the cases that are valid and calm
in both runs.
</p>
)";

std::string table_html(const Table& table) {
  const auto cell = [&](const char* tag, std::size_t column, const Cell& own) {
    return fmt::format(R"(<{0} class="{1} {2}" title="{3}">{4}</{0}>)", tag,
                       table.columns[column].numeric ? "number" : "", own.alarms ? "alarm" : "",
                       escape_markup(own.help), escape_markup(own.text));
  };
  std::string html = "<div class=\"wide\"><table><tr>";
  for (std::size_t column = 0; column < table.columns.size(); ++column) {
    html += cell("th", column,
                 {.text = table.columns[column].title, .help = table.columns[column].help});
  }
  for (const std::vector<Cell>& row : table.rows) {
    html += "</tr>\n<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      html += cell("td", column, row[column]);
    }
  }
  return html + "</tr></table></div>\n";
}

std::string machine_html(const Run& run) {
  std::string html =
      "<h2>" + escape_markup(run_title(run.info)) + ": machine and settings</h2>\n<table>";
  for (const auto& [label, text] : run_details(run)) {
    html +=
        fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", escape_markup(label), escape_markup(text));
  }
  return html + "</table>\n";
}

std::string text_html(const std::string& text) {
  return "<pre>" + escape_markup(text) + "</pre>\n";
}

std::string code_html(const std::string& text) {
  return text.empty() ? "" : "<pre class=\"code\">" + escape_markup(text) + "</pre>\n";
}

std::string html_page(const std::string& title, const std::string& body) {
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{0}</title><style>{1}.alarm {{ color: #{4:06X} }}</style></head>
<body><h1>{0}</h1>
{2}<p>Made by opscope {3}.</p></body></html>
)",
      escape_markup(title), page_style, body, opscope_version(), alarm_colour);
}

}  // namespace

std::string run_html(const Run& run) {
  std::string body = text_html(run_summary(run));
  std::vector<ChartOffer> offers = offer_charts(run);
  std::ranges::stable_partition(offers, &ChartOffer::headline);
  for (const ChartOffer& offer : offers) {
    body += chart_figure(offer.make(run));
  }
  body += "<h2>Results</h2>\n" + table_html(results_table(run)) +
          text_html(reasons_and_warnings(run)) + code_html(wrong_outputs_text(run)) +
          machine_html(run);
  return html_page(run_title(run.info),
                   fmt::format("{}<h2>Method</h2>\n{}", body, measuring_method));
}

std::string comparison_html(const ComparisonReport& report) {
  const RunComparisons& compared = report.compared();
  std::string body = text_html(report.heading()) + chart_figure(report.ratio_chart()) +
                     chart_figure(report.times_chart()) +
                     chart_figure(report.distribution_chart(0));
  body += "<h2>Verdicts</h2>\n" + table_html(report.table()) + code_html(report.source_diffs());
  for (const Run& run : compared.runs) {
    body += machine_html(run);
  }
  return html_page(
      report.ratio_chart().title,
      fmt::format("{}<h2>Method</h2>\n{}{}<p>The threshold is {:g}%.</p>\n", body, measuring_method,
                  comparing_method, 100 * compared.comparisons.front().threshold));
}

}  // namespace opscope
