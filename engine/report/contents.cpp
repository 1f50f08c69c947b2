#include "engine/report/contents.h"

#include "engine/document/arranged_chart.h"
#include "engine/report/results/case_charts.h"
#include "engine/report/results/results_table.h"
#include "engine/report/roofline/roofline_chart.h"
#include "engine/report/run_report.h"
#include "engine/report/set_up.h"
#include "engine/report/topic.h"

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
    return grouping_for_a_slide(headline, CaseRows(contents.cases));
  }
  return contents.cases.size() <= few_cases || std::ranges::any_of(analysis.run.cases, is_swept)
             ? Grouping::none
             : grouping_for_a_slide(time_chart(analysis), CaseRows(contents.cases));
}

}  // namespace

Chart Contents::chart(std::size_t number, const Listing& listing) const {
  Chart made = charts.at(number).make();
  if (number == headline && made.finding.empty() && !answer.findings.empty()) {
    made.finding = answer.findings.front();
  }
  return arrange(std::move(made), listing, CaseRows(cases));
}

Contents contents_of(const Run& run) {
  const auto shared = std::make_shared<const RunAnalysis>(run);
  const RunAnalysis& analysis = *shared;
  const std::string subject = run_subject(run);
  Contents contents{subject + " on " + device_label(run.info), answer_for(analysis),
                    std::make_shared<const Table>(results_table(analysis))};
  for (const Case& one : run.cases) {
    contents.cases.push_back(&one);
  }
  const std::vector<ChartOffer> offers = from_all_topics(analysis, &Topic::charts);
  for (const ChartOffer& offer : offers) {
    const auto make = [shared, make = offer.make, subject] {
      Chart chart = make(*shared);
      // A slide is seen without its run, so it says what was measured.
      chart.caption = chart_caption(shared->run);
      const bool names_it = shared->run.info.presets.empty() || chart.names_its_subject;
      chart.title = names_it ? chart.title : subject + ": " + chart.title;
      return chart;
    };
    contents.charts.push_back({offer.name, make});
  }
  contents.headline = std::ranges::max_element(offers, {}, &ChartOffer::claim) - offers.begin();
  contents.details = run_details(analysis);
  contents.grouping = usual_grouping(analysis, contents);
  return contents;
}

Contents contents_of(const ComparisonReport& report) {
  constexpr std::size_t most_waterfalls = 8;
  const Answer answer = answer_for(report.compared());
  const auto speedups = [&report, finding = answer.findings.at(0)] {
    Chart chart = report.ratio_chart();
    chart.finding = finding;
    return chart;
  };
  Contents contents{
      report.title(),
      answer,
      std::make_shared<const Table>(report.table()),
      report.cases(),
      {{"Speed-up", speedups}, {"Times", [&report] { return report.times_chart(); }}}};
  const std::vector<const TotalChange*> totals = report.headline_totals();
  const std::size_t first = contents.charts.size();
  for (const TotalChange* total :
       std::span(totals).first(std::min(totals.size(), most_waterfalls))) {
    contents.charts.push_back({"Waterfall of " + total->network + ' ' + total->dtype(),
                               [&report, total] { return report.waterfall(*total); }});
  }
  const std::size_t first_by_set_up = contents.charts.size();
  for (const ModelsBySetUp::Measure measure : report.models().measures()) {
    contents.charts.push_back({ModelsBySetUp::name_of(measure) + " by set-up",
                               [&report, measure] { return report.models().chart(measure); }});
  }
  const bool has_totals = contents.charts.size() > first;
  const bool has_set_ups = contents.charts.size() > first_by_set_up;
  if (has_roofs(report.compared().runs.back())) {
    contents.charts.push_back({"Roofline", [&report] { return report.roofline(); }});
  }
  if (has_totals && !report.compared().comparisons.back().of_kernels) {
    contents.headline = report.compared().runs.size() > 2 && has_set_ups ? first_by_set_up : first;
  }
  return contents;
}

}  // namespace opscope
