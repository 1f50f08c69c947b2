#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/report/cells.h"
#include "engine/report/plotting.h"
#include "engine/report/topic.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

Table passes_table(const Passes& passes) {
  Table table{{{"layer", "Layer"}, {"series", "Series"}}};
  for (const std::string_view name : pass_names) {
    table.columns.push_back({std::string(name), std::string(name), true});
  }
  for (std::size_t i = 0; i < passes.rows.size(); ++i) {
    for (const PassSeries& series : passes.series) {
      std::vector<Cell>& row = table.rows.emplace_back(
          std::vector{cells::words(passes.rows[i]), cells::words(plain_words(series.name))});
      for (const PassTime& time : series.rows[i]) {
        row.push_back(cells::words(
            time.timing ? marked(format_time(time.timing->median_us), time.inexact, time.disturbed)
                        : ""));
      }
    }
  }
  return table;
}

void add_passes(const RunAnalysis& analysis, std::vector<Section>& out) {
  if (analysis.passes) {
    out.push_back({Section::Scope::layers, "Passes\n", passes_table(*analysis.passes)});
  }
}

Chart passes_chart(bool totals_only, const RunAnalysis& analysis) {
  const Passes& passes = analysis.passes.value();
  Chart chart{.id = totals_only ? "pass-totals" : "passes",
              .name = totals_only ? "Passes in total" : "Passes by layer",
              .superlative = "takes longest",
              .axis = "Time in ms (lower is better)",
              .series = names_of(passes.series,
                                 [](const PassSeries& own) { return plain_words(own.name); })};
  chart.title = chart.name;
  const std::size_t last = passes.rows.size() - 1;
  for (std::size_t row = totals_only ? last : 0; row < (totals_only ? last + 1 : last); ++row) {
    for (std::size_t pass = 0; pass < pass_names.size(); ++pass) {
      BarGroup& group = chart.groups.emplace_back(BarGroup{
          fmt::format("{} {}", totals_only ? "all layers," : passes.rows[row], pass_names[pass])});
      for (const PassSeries& series : passes.series) {
        const auto& [timing, position, inexact, disturbed] = series.rows[row][pass];
        Bar& bar = group.bars.emplace_back(Bar{position, group.bars.size()});
        if (timing) {
          set_time(bar, *timing, 1e3);
          bar.text = marked(format_time(timing->median_us), inexact, disturbed) +
                     (series.published ? " published" : "");
          bar.disturbed = disturbed;
        }
      }
    }
  }
  return chart;
}

void offer_pass_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  if (analysis.passes) {
    offers.push_back({"Passes in total", std::bind_front(passes_chart, true),
                      ChartOffer::weak_if(analysis.passes->series.back().published)});
    offers.push_back({"Passes by layer", std::bind_front(passes_chart, false)});
  }
}

void add_pass_records(const RunAnalysis& analysis, Json& document) {
  const Passes passes = analysis.passes.value_or(Passes{});
  Json& records = document["passes"] = Json::array();
  for (const PassSeries& series : passes.series) {
    for (std::size_t row = 0; row < passes.rows.size(); ++row) {
      Json record{
          {"series", series.name}, {"published", series.published}, {"layer", passes.rows[row]}};
      for (std::size_t pass = 0; pass < pass_names.size(); ++pass) {
        const std::optional<Timing>& timing = series.rows[row][pass].timing;
        record[std::string(pass_names[pass]) + "_us"] = timing ? Json(timing->median_us) : Json();
      }
      record["disturbed"] = std::ranges::any_of(series.rows[row], &PassTime::disturbed);
      records.push_back(record);
    }
  }
}

}  // namespace

Topic passes_topic() {
  return {.sections = add_passes, .charts = offer_pass_charts, .json = add_pass_records};
}

}  // namespace opscope
