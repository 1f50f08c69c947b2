#include "engine/report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>

#include "engine/analysis/passes.h"
#include "engine/analysis/speedup.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"
#include "engine/report/model_report.h"
#include "engine/report/network_report.h"
#include "engine/report/ranking.h"
#include "engine/report/roofline_report.h"
#include "engine/report/sweep_chart.h"

namespace opscope {
namespace {

/// Groups `bars` by layer, in order of first appearance, and names their series.
Chart arrange(Chart chart, const Run& run, std::vector<Bar> bars) {
  std::vector<std::size_t> positions(bars.size());
  std::ranges::transform(bars, positions.begin(), [](const Bar& bar) { return *bar.position; });
  const VariantLabels labels = variant_labels(run.cases, positions);
  chart.subtitle = labels.common_on(run.info);
  std::map<std::string, std::size_t> group_of;
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const Case& one = run.cases[positions[i]];
    const auto [group, is_new] =
        group_of.try_emplace(one.problem.shape.key() + ' ' + one.name, chart.groups.size());
    if (is_new) {
      chart.groups.push_back({one.name});
    }
    bars[i].series = add_once(chart.series, labels.each[i]);
    chart.groups[group->second].bars.push_back(std::move(bars[i]));
  }
  return chart;
}

/// `scale` turns a time into the value shown; `write` gives the text for the median.
Chart metric_chart(Chart chart, const Run& run,
                   const std::function<double(const Problem&, double us)>& scale,
                   const std::function<std::string(double value)>& write) {
  std::vector<Bar> bars(run.cases.size());
  for (std::size_t i = 0; i < bars.size(); ++i) {
    bars[i].position = i;
    const std::optional<Result>& result = run.results[i];
    if (result && result->timing) {
      const Problem& problem = run.cases[i].problem;
      bars[i].value = scale(problem, result->timing->median_us);
      std::tie(bars[i].low, bars[i].high) = std::minmax(
          {scale(problem, result->timing->low_us), scale(problem, result->timing->high_us)});
      bars[i].text = marked(write(*bars[i].value), *result);
      bars[i].disturbed = result->disturbed;
    } else if (result) {
      bars[i].text = name_of(result->verdict.status);
      bars[i].alarms = is_failure(result->verdict.status);
    }
  }
  return arrange(std::move(chart), run, std::move(bars));
}

Chart time_chart(const Run& run) {
  double longest = 0;
  for (const std::optional<Result>& result : run.results) {
    longest = std::max(longest, result && result->timing ? result->timing->median_us : 0);
  }
  const TimeUnit unit = time_unit_for(longest);
  return metric_chart(
      {.id = "time",
       .name = "Time",
       .title = "Time per launch",
       .axis = fmt::format("Median time in {} (lower is better)", unit.name)},
      run, [&](const Problem&, double us) { return us / unit.us; },
      [&](double value) { return format_time(value * unit.us); });
}

Chart fills_chart(const Run& run) {
  Chart chart = time_chart(run);
  chart.id = "fills";
  chart.title = chart.name = "Time by fill";
  return chart;
}

Chart throughput_chart(const Run& run) {
  return metric_chart({.id = "throughput",
                       .name = "Throughput",
                       .title = "Throughput",
                       .axis = "GFLOP/s; for integers, GOP/s (higher is better)"},
                      run, gflops, format_number);
}

Chart bandwidth_chart(const Run& run) {
  return metric_chart({.id = "bandwidth",
                       .name = "Bandwidth",
                       .title = "Bandwidth",
                       .axis = "GB/s, each tensor counted once (higher is better)"},
                      run, gbytes_per_second, format_number);
}

Chart speedup_chart(const Run& run, const Speedup& speedup) {
  std::vector<Bar> bars;
  for (const SpeedupRow& row : speedup.rows) {
    if (row.ratio) {
      const Ratio ratio = speedup.shown(*row.ratio);
      bars.push_back({row.contender, 0, ratio.value, ratio.low, ratio.high,
                      marked(format_ratio(ratio.value), ratio.inexact)});
    } else {
      bars.push_back({.position = row.contender,
                      .text = missing_reason(run, speedup, row),
                      .alarms = run.failed(row.contender) || run.failed(row.baseline)});
    }
  }
  Chart chart =
      arrange({.id = speedup.id,
               .name = speedup.title,
               .title = speedup.title,
               .axis = speedup.as_cost
                           ? "Time over " + speedup.baseline_name + "'s (lower is better)"
                           : "Times faster than " + speedup.baseline_name + " (higher is better)",
               .baseline = 1.0},
              run, std::move(bars));
  for (std::size_t i = 0; i < chart.series.size();
       ++i) {  // They are the variants, in the same order.
    if (speedup.variants[i].geomean ||
        (speedup.is_of_implementations() && speedup.variants[i].judged > 0)) {
      (chart.series.size() == 1 ? chart.title : chart.series[i]) +=
          ": " + speedup.describe(speedup.variants[i]);
    }
  }
  return chart;
}

ChartOffer offer_speedup_over(const std::string& baseline, bool headline) {
  return {"Speed-up over " + baseline,
          [baseline](const Run& now) { return speedup_chart(now, speedup_over(now, baseline)); },
          headline};
}

Chart passes_chart(const Run& run, bool totals_only) {
  const Passes passes = find_passes(run).value();
  Chart chart{.id = totals_only ? "pass-totals" : "passes",
              .name = totals_only ? "Passes in total" : "Passes by layer",
              .subtitle = "Measured on " + device_label(run.info),
              .axis = "Time in ms (lower is better)",
              .series = names_of(passes.series, &PassSeries::name)};
  chart.title = chart.name;
  const std::size_t last = passes.rows.size() - 1;
  for (std::size_t row = totals_only ? last : 0; row < (totals_only ? last + 1 : last); ++row) {
    for (std::size_t pass = 0; pass < pass_names.size(); ++pass) {
      BarGroup& group = chart.groups.emplace_back(
          BarGroup{fmt::format("{} {}", passes.rows[row], pass_names[pass])});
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

}  // namespace

std::size_t Chart::guides() const {
  return std::ranges::count(lines, Line::Style::guide, &Line::style);
}

std::vector<ChartOffer> offer_charts(const Run& run) {
  const std::vector<Speedup> speedups = find_speedups(run);
  // For plain passes over memory, the rate says more than a comparison of layouts does.
  const bool rate_says_most = (speedups.empty() || speedups.front().id == "layout") &&
                              std::ranges::all_of(run.cases, [](const Case& one) {
                                return one.problem.op->is_memory_bound();
                              });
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
    offers.push_back({"Time by fill", fills_chart, true});
  }
  offer_ranking_charts(run, offers);
  offer_model_charts(run, offers);
  offer_sweep_charts(run, offers);
  offer_network_charts(run, offers);
  offers[2].headline = rate_says_most && std::ranges::none_of(offers, &ChartOffer::headline);
  if (const std::optional<Passes> passes = find_passes(run)) {
    offers.push_back({"Passes by layer", [](const Run& now) { return passes_chart(now, false); },
                      passes->series.back().published});
    offers.push_back({"Passes in total", [](const Run& now) { return passes_chart(now, true); }});
  }
  for (std::size_t i = compares_implementations ? 1 : 0; i < speedups.size(); ++i) {
    offers.push_back({speedups[i].title,
                      [i](const Run& now) { return speedup_chart(now, find_speedups(now).at(i)); },
                      true});
  }
  for (const std::string& other :
       compares_implementations ? possible_baselines(run) : std::vector<std::string>()) {
    if (other != speedups.front().baseline_name) {
      offers.push_back(offer_speedup_over(other, false));
    }
  }
  return offers;
}

std::size_t headline_of(const std::vector<ChartOffer>& offers) {
  const auto found = std::ranges::find(offers, true, &ChartOffer::headline);
  return found == offers.end() ? 0 : found - offers.begin();
}

}  // namespace opscope
