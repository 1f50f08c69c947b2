#include <fmt/format.h>
#include "engine/base/text.h"
#include "engine/codec/json.h"
#include "engine/report/cells.h"
#include "engine/report/roofline/roof_words.h"
#include "engine/report/roofline/roofline_chart.h"
#include "engine/report/topic.h"

namespace opscope {
namespace {

std::string costliest_words(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  const std::optional<std::size_t> position = costliest_case(run, analysis.sums);
  if (!position) {
    return "";
  }
  const Case& one = run.cases[*position];
  const Result& result = *run.results[*position];
  const std::optional<RoofPosition> roof = roof_position(run.info, one.problem, result);
  return fmt::format("The costliest case, {}, {}.", one.name,
                     roof ? fmt::format("is bound by {} and reaches {} of that limit", roof->bound,
                                        format_share(*roof))
                          : marked("takes " + format_time(result.timing->median_us), result));
}

Chart roofline_of_run(const RunAnalysis& analysis) {
  std::vector<RoofedCase> cases;
  cases.reserve(analysis.run.cases.size());
  for (std::size_t i = 0; i < analysis.run.cases.size(); ++i) {
    cases.push_back({i, i});
  }
  Chart chart = roofline_chart(analysis.run, cases);
  chart.finding = costliest_words(analysis);
  return chart;
}

void offer_roofline(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  if (has_roofs(analysis.run)) {
    offers.push_back({"Roofline", roofline_of_run});
  }
}

void add_ceilings(const RunAnalysis& analysis, std::vector<Section>& out) {
  if (const std::string ceilings = describe_ceilings(analysis.run.info.ceilings);
      !ceilings.empty()) {
    out.push_back({.above = "Ceilings: " + printable(ceilings) + '\n'});
  }
}

void add_ceilings_record(const RunAnalysis& analysis, Json& document) {
  document["ceilings"] = analysis.run.info.ceilings;
}

}  // namespace

Topic roofline_topic() {
  return {.sections = add_ceilings, .charts = offer_roofline, .json = add_ceilings_record};
}

}  // namespace opscope
