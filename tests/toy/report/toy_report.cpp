// A whole report, as docs/architecture.md describes it: how many launches a run's layers stand for.

#include <fmt/format.h>

#include "engine/report/topic.h"

namespace opscope {
namespace {

std::int64_t launches_of(const Run& run) {
  std::int64_t launches = 0;
  for (const Case& one : run.cases) {
    launches += one.count;
  }
  return launches;
}

void add_sentence(const RunAnalysis& analysis, std::vector<Sentence>& out) {
  out.push_back({fmt::format("One pass makes {} launches.", launches_of(analysis.run))});
}

void add_table(const RunAnalysis& analysis, std::vector<Section>& out) {
  Table table{{{"layer", "Layer"}, {"launches", "Launches", true}}};
  for (const Case& one : analysis.run.cases) {
    table.rows.push_back({{one.name}, {std::to_string(one.count)}});
  }
  out.push_back({Section::Scope::networks, "Launches by layer\n", table});
}

Chart launches_chart(const RunAnalysis& analysis) {
  Chart chart{
      .id = "launches", .title = "Launches in one pass", .axis = "Launches", .series = {"all"}};
  for (std::size_t i = 0; i < analysis.run.cases.size(); ++i) {
    const Case& one = analysis.run.cases[i];
    const auto count = static_cast<double>(one.count);
    chart.groups.push_back({one.name,
                            {{.position = i,
                              .value = count,
                              .low = count,
                              .high = count,
                              .text = std::to_string(one.count)}}});
  }
  return chart;
}

void offer_chart(const RunAnalysis& /*analysis*/, std::vector<ChartOffer>& offers) {
  offers.push_back({"Launches", launches_chart});
}

void add_json(const RunAnalysis& analysis, Json& document) {
  document["launches"] = launches_of(analysis.run);
}

}  // namespace

std::vector<Topic> added_topics() {
  return {
      {.sentences = add_sentence, .sections = add_table, .charts = offer_chart, .json = add_json}};
}

}  // namespace opscope
