#include "engine/render/html_page.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/text.h"
#include "engine/render/drawing/layout.h"
#include "engine/render/drawing/series_styles.h"
#include "engine/render/svg.h"

namespace opscope {
namespace {

constexpr std::string_view page_style = R"(
:root { color-scheme: light dark }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1400px; margin: 2em auto; padding: 0 1em;
       overflow-wrap: anywhere }
h1 { margin-bottom: 0 }
.byline { margin-top: 0; opacity: .75 }
#summary p { font-size: 17px; margin: .3em 0; max-width: 60em }
#summary p:first-of-type { font-weight: bold }
.figures { display: flex; flex-wrap: wrap; gap: .5em 3em; margin: 1em 0 }
.figures b { display: block; font-size: 28px }
nav ol { columns: 16em; max-width: 60em }
figure { margin: 1em 0 }
svg { display: block; max-width: 100%; height: auto; border-radius: 4px }
summary { cursor: pointer }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px }
th, td { padding: 2px 6px; text-align: left; vertical-align: top; white-space: pre-line }
td { min-width: 4em }
td:first-child { min-width: 0 }
th { overflow-wrap: normal }
th button { all: unset; cursor: pointer }
th button:focus-visible { outline: auto }
th[aria-sort=ascending] button::after { content: " ▲" }
th[aria-sort=descending] button::after { content: " ▼" }
tbody tr:nth-child(odd) { background: #8882 }
.number { text-align: right; min-width: 0; overflow-wrap: normal }
td.number { white-space: nowrap }
pre { white-space: pre-wrap; font: inherit }
.code { font: 12px/1.2 monospace }
)";

/// Figures sort by their `data-value`, largest first, and cells without one come last.
constexpr std::string_view sorting_script = R"(
for (const button of document.querySelectorAll("th button")) {
  button.onclick = () => {
    const title = button.parentNode;
    const body = title.closest("table").tBodies[0];
    const isNumber = title.classList.contains("number");
    const was = title.getAttribute("aria-sort");
    const descending = was ? was === "ascending" : isNumber;
    for (const other of title.parentNode.cells) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", descending ? "descending" : "ascending");
    const sign = descending ? -1 : 1;
    const compare = (a, b) => !isNumber
      ? sign * a.textContent.localeCompare(b.textContent, "en", {numeric: true})
      : !a.dataset.value - !b.dataset.value || sign * (a.dataset.value - b.dataset.value) || 0;
    const rows = [...body.rows];
    rows.sort((a, b) => compare(a.cells[title.cellIndex], b.cells[title.cellIndex]));
    body.replaceChildren();
    for (const row of rows) body.append(row);
  };
}
)";

std::string attribute(std::string_view name, const std::string& value) {
  return value.empty() ? "" : fmt::format(R"( {}="{}")", name, escape_markup(value));
}

std::string cell_html(const Cell& cell, const Column& column) {
  const std::string kinds =
      fmt::format("{} {}", column.numeric ? "number" : "", cell.alarms ? "alarm" : "");
  return fmt::format(
      "<td{}{}{}>{}</td>", attribute("class", std::string(trim(kinds))),
      attribute("title", cell.help),
      attribute("data-value", cell.number ? fmt::format("{:.6g}", *cell.number) : ""),
      escape_markup(cell.text));
}

/// As high as its bars need, up to a limit.
Sheet sheet_for(const Chart& chart) {
  constexpr double tallest = 1400;
  constexpr double roomy = 1.25;
  Sheet sheet{.width = 1200, .height = tallest, .font = 14};
  const Scene trial = lay_out(chart, sheet);
  constexpr double around_the_rows = 220;
  sheet.height = trial.content_height > 0
                     ? std::min(std::ceil(roomy * trial.content_height) + around_the_rows, tallest)
                     : 600;
  return sheet;
}

}  // namespace

HtmlPage::HtmlPage(std::string title, const std::string& byline, const Answer& answer)
    : title_(std::move(title)),
      opening_(fmt::format("<p class=\"byline\">{}</p>\n<section id=\"summary\"><h2>Summary</h2>\n",
                           escape_markup(byline))) {
  opening_ += "<div class=\"figures\">\n";
  for (const KeyFigure& figure : answer.figures) {
    opening_ += fmt::format("<div{}><b>{}</b>{}</div>\n", figure.alarms ? " class=\"alarm\"" : "",
                            escape_markup(figure.value), escape_markup(figure.label));
  }
  opening_ += "</div>\n";
  for (const std::string& sentence : answer.findings) {
    opening_ += fmt::format("<p>{}</p>\n", escape_markup(sentence));
  }
  for (const std::string& sentence : answer.advice) {
    opening_ += fmt::format("<p><b>Advice:</b> {}</p>\n", escape_markup(sentence));
  }
  opening_ += "</section>\n";
}

void HtmlPage::begin_section(const std::string& heading) {
  headings_.push_back(escape_markup(heading));
  body_ += fmt::format("<h2 id=\"part{}\">{}</h2>\n", headings_.size(), headings_.back());
}

void HtmlPage::begin_fold(const std::string& label) {
  body_ += fmt::format("<details><summary>{}</summary>\n", escape_markup(label));
}

void HtmlPage::end_fold() {
  body_ += "</details>\n";
}

void HtmlPage::add_chart(const Chart& chart) {
  constexpr std::size_t most_pages = 10;
  const Sheet sheet = sheet_for(chart);
  std::size_t pages = 1;
  for (std::size_t page = 0; page < std::min(pages, most_pages); ++page) {
    const Scene scene = lay_out(chart, sheet, {.page = page});
    pages = scene.pages;
    if (page > 0) {
      begin_fold(fmt::format("Page {} of {}", page + 1, pages));
    }
    body_ += fmt::format("<figure>{}</figure>\n", to_svg(scene, chart.title));
    if (page > 0) {
      end_fold();
    }
  }
  if (pages > most_pages) {
    add_text(fmt::format("The other {} pages are left out. The table has every result.",
                         pages - most_pages));
  }
}

void HtmlPage::add_table(const Table& table) {
  body_ += "<div class=\"wide\"><table><thead><tr>";
  for (const Column& column : table.columns) {
    body_ += fmt::format("<th{}{}><button>{}</button></th>",
                         attribute("class", column.numeric ? "number" : ""),
                         attribute("title", column.help), escape_markup(column.title));
  }
  body_ += "</tr></thead><tbody>\n";
  for (const std::vector<Cell>& row : table.rows) {
    body_ += "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      body_ += cell_html(row[column], table.columns[column]);
    }
    body_ += "</tr>\n";
  }
  body_ += "</tbody></table></div>\n";
}

void HtmlPage::add_details(const std::vector<Detail>& details) {
  body_ += "<table><tbody>";
  for (const auto& [label, text] : details) {
    body_ +=
        fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", escape_markup(label), escape_markup(text));
  }
  body_ += "</tbody></table>\n";
}

void HtmlPage::add_text(const std::string& lines) {
  body_ += lines.empty() ? "" : "<pre>" + escape_markup(lines) + "</pre>\n";
}

void HtmlPage::add_code(const std::string& lines) {
  body_ += lines.empty() ? "" : "<pre class=\"code\">" + escape_markup(lines) + "</pre>\n";
}

std::string HtmlPage::text(const std::string& maker) const {
  std::string contents;
  for (std::size_t number = 1; const std::string& heading : headings_) {
    contents += fmt::format("<li><a href=\"#part{}\">{}</a></li>\n", number++, heading);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{0}</title><style>{1}.alarm {{ color: #{2:06X} }}</style></head>
<body><h1>{0}</h1>
{3}<nav><h2>Contents</h2><ol>{4}</ol></nav>
{5}<p>Made by {6}.</p>
<script>{7}</script></body></html>
)",
                     escape_markup(title_), page_style, alarm_colour, opening_, contents, body_,
                     maker, sorting_script);
}

}  // namespace opscope
