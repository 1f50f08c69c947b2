#include "engine/report/charts/offers.h"

#include <fmt/format.h>

#include "engine/analysis/passes.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"
#include "engine/report/answers/speedup_words.h"
#include "engine/report/charts/case_charts.h"
#include "engine/report/charts/compression_chart.h"
#include "engine/report/charts/roofline_chart.h"
#include "engine/report/charts/sweep_chart.h"
#include "engine/report/model_report.h"
#include "engine/report/network_report.h"
#include "engine/report/ranking.h"
#include "engine/report/set_up.h"

namespace opscope {
namespace {

Chart fills_chart(const Run& run) {
  Chart chart = time_chart(run);
  chart.id = "fills";
  chart.title = chart.name = "Time by input data";
  return chart;
}

ChartOffer offer_speedup_over(const std::string& baseline, bool headline) {
  return {"Speed-up over " + plain_words(baseline),
          [baseline](const Run& now) { return speedup_chart(now, speedup_over(now, baseline)); },
          headline};
}

Chart passes_chart(const Run& run, bool totals_only) {
  const Passes passes = find_passes(run).value();
  Chart chart{.id = totals_only ? "pass-totals" : "passes",
              .name = totals_only ? "Passes in total" : "Passes by layer",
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
        Bar bar{position, group.bars.size()};
        if (timing) {
          bar = {position,
                 bar.series,
                 timing->median_us / 1e3,
                 timing->low_us / 1e3,
                 timing->high_us / 1e3,
                 marked(format_time(timing->median_us), inexact, disturbed) +
                     (series.published ? " published" : "")};
          bar.disturbed = disturbed;
        }
        group.bars.push_back(bar);
      }
    }
  }
  return chart;
}

void offer_pass_charts(const Run& run, std::vector<ChartOffer>& offers) {
  if (const std::optional<Passes> passes = find_passes(run)) {
    offers.push_back({"Passes in total", [](const Run& now) { return passes_chart(now, true); },
                      passes->series.back().published});
    offers.push_back({"Passes by layer", [](const Run& now) { return passes_chart(now, false); }});
  }
}

/// Where nothing else is the headline, and the times of so many or such layers would say little.
void make_a_rate_the_headline(const RunAnalysis& analysis, std::vector<ChartOffer>& offers) {
  constexpr std::size_t many_cases = 50;
  const std::vector<Case>& cases = analysis.run.cases;
  if (std::ranges::any_of(offers, &ChartOffer::headline)) {
    return;
  }
  const auto named = [&](std::string_view name) -> ChartOffer& {
    return *std::ranges::find(offers, name, &ChartOffer::name);
  };
  // For plain passes over memory, the rate says more than a comparison of layouts does.
  if (std::ranges::all_of(cases,
                          [](const Case& one) { return one.problem.op->is_memory_bound(); })) {
    named("Bandwidth").headline =
        analysis.speedups.empty() || analysis.speedups.front().id == "layout";
  } else {
    named("Throughput").headline = analysis.speedups.empty() && cases.size() > many_cases;
  }
}

}  // namespace

std::vector<ChartOffer> offer_charts(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  const std::vector<Speedup>& speedups = analysis.speedups;
  std::vector<ChartOffer> offers{
      {"Time", time_chart}, {"Throughput", throughput_chart}, {"Bandwidth", bandwidth_chart}};
  if (!run.info.ceilings.levels.empty() && !run.info.ceilings.gflops.empty()) {
    offers.push_back({"Roofline", roofline_chart});
  }
  const bool compares_implementations =
      !speedups.empty() && speedups.front().is_of_implementations();
  if (compares_implementations) {
    offers.push_back(offer_speedup_over(speedups.front().baseline_name, true));
  }
  if (std::ranges::any_of(run.cases, [&](const Case& one) {
        return one.variant.fill != run.cases.front().variant.fill;
      })) {
    offers.push_back({"Time by input data", fills_chart, true});
  }
  offer_ranking_charts(run, offers);
  offer_model_charts(token_rates(run, analysis.sums), offers);
  offer_sweep_charts(run, offers);
  offer_network_charts(analysis.sums, offers);
  offer_compression_chart(run, offers);
  make_a_rate_the_headline(analysis, offers);
  offer_pass_charts(run, offers);
  for (std::size_t i = compares_implementations ? 1 : 0; i < speedups.size(); ++i) {
    offers.push_back({speedup_title(speedups[i]),
                      [i](const Run& now) { return speedup_chart(now, find_speedups(now).at(i)); },
                      true});
  }
  for (const std::string& other :
       compares_implementations ? possible_baselines(run) : std::vector<std::string>()) {
    if (other != speedups.front().baseline_name) {
      offers.push_back(offer_speedup_over(other, false));
    }
  }
  for (ChartOffer& offer : offers) {
    offer.make = [make = std::move(offer.make)](const Run& now) {
      Chart chart = make(now);
      chart.caption = chart_caption(now);
      return chart;
    };
  }
  return offers;
}

std::size_t headline_of(const std::vector<ChartOffer>& offers) {
  const auto found = std::ranges::find(offers, true, &ChartOffer::headline);
  return found == offers.end() ? 0 : found - offers.begin();
}

}  // namespace opscope
