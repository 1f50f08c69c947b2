#include "engine/report/contents.h"

#include "engine/model/labels.h"
#include "engine/report/answers/comparison_answer.h"
#include "engine/report/charts/arranged_chart.h"
#include "engine/report/charts/case_charts.h"
#include "engine/report/charts/offers.h"
#include "engine/report/results_table.h"
#include "engine/report/set_up.h"

namespace opscope {
namespace {

/// A long suite opens on its groups. A network's layers are sorted instead, and a sweep has lines.
Grouping usual_grouping(const RunAnalysis& analysis, const Contents& contents) {
  constexpr std::size_t few_cases = 32;
  const auto is_swept = [](const Case& one) { return !one.origin.swept.empty(); };
  if (!analysis.sums.empty()) {
    return Grouping::none;
  }
  const Chart headline = contents.charts[contents.headline].make();
  if (headline.combine != Combine::none) {
    return grouping_for_a_slide(headline, contents.cases);
  }
  return contents.cases.size() <= few_cases || std::ranges::any_of(analysis.run.cases, is_swept)
             ? Grouping::none
             : grouping_for_a_slide(time_chart(analysis.run), contents.cases);
}

}  // namespace

Chart Contents::chart(std::size_t number, const Listing& listing) const {
  Chart made = arrange(charts.at(number).make(), listing, cases);
  if (number == headline && made.finding.empty() && !answer.findings.empty()) {
    made.finding = answer.findings.front();
  }
  return made;
}

Contents contents_of(const Run& run) {
  const RunAnalysis analysis(run);
  const std::string subject = run_subject(run);
  Contents contents{subject + " on " + device_label(run.info), answer_for(analysis),
                    std::make_shared<const Table>(results_table(analysis))};
  for (const Case& one : run.cases) {
    contents.cases.push_back(&one);
  }
  const std::vector<ChartOffer> offers = offer_charts(analysis);
  for (const ChartOffer& offer : offers) {
    const auto make = [&run, make = offer.make, subject] {
      Chart chart = make(run);
      // A slide is seen without its run, so it says what was measured.
      const bool names_it =
          run.info.presets.empty() || chart.id == "shares" || chart.id == "neighbours";
      chart.title = names_it ? chart.title : subject + ": " + chart.title;
      return chart;
    };
    contents.charts.push_back({offer.name, make});
  }
  contents.headline = headline_of(offers);
  contents.grouping = usual_grouping(analysis, contents);
  return contents;
}

Contents contents_of(const ComparisonReport& report) {
  return {report.title(),
          answer_for(report.compared()),
          std::make_shared<const Table>(report.table()),
          report.cases(),
          {{"Speed-up", [&report] { return report.ratio_chart(); }},
           {"Times", [&report] { return report.times_chart(); }}}};
}

}  // namespace opscope
