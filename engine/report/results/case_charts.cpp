#include "engine/report/results/case_charts.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/report/cells.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// `scale` turns a time into the value shown.
Chart metric_chart(Chart chart, const Run& run,
                   const std::function<double(const Problem&, double us)>& scale) {
  std::vector<Bar> bars(run.cases.size());
  for (std::size_t i = 0; i < bars.size(); ++i) {
    Bar& bar = bars[i];
    bar.position = i;
    if (const Result* const timed = run.timed(i); timed && scale(run.cases[i].problem, 1) == 0) {
      bar.text = "cost unknown";
    } else if (timed) {
      const Problem& problem = run.cases[i].problem;
      bar.value = scale(problem, timed->timing->median_us);
      std::tie(bar.low, bar.high) = std::minmax(
          {scale(problem, timed->timing->low_us), scale(problem, timed->timing->high_us)});
      bar.text = marked(chart.write(*bar.value), *timed);
      bar.disturbed = timed->disturbed;
      bar.inexact = timed->is_inexact();
    } else if (run.results[i]) {
      bar.text = run.status_at(i);
      bar.alarms = run.failed(i);
    }
  }
  return with_bars(std::move(chart), run, std::move(bars));
}

}  // namespace

std::vector<std::string> series_names(const Run& run) {
  const std::string common = variant_labels(run.cases).plain_common();
  return names_of(short_variants(run.cases),
                  [&](const std::string& own) { return own.empty() ? common : own; });
}

Chart time_chart(const RunAnalysis& analysis) {
  const Run& run = analysis.run;
  double longest = 0;
  for (const std::optional<Result>& result : run.results) {
    longest = std::max(longest, result && result->timing ? result->timing->median_us : 0);
  }
  const TimeUnit unit = time_unit_for(longest);
  return metric_chart({.id = "time",
                       .name = "Time",
                       .title = "Time per launch",
                       .superlative = "takes longest",
                       .axis = fmt::format("Median time in {} (lower is better)", unit.name),
                       .combine = Combine::counted_sum,
                       .write = [unit](double value) { return format_time(value * unit.us); }},
                      run, [&](const Problem&, double us) { return us / unit.us; });
}

Chart throughput_chart(const RunAnalysis& analysis) {
  return metric_chart({.id = "throughput",
                       .name = "Throughput",
                       .title = "Throughput",
                       .superlative = "has the highest GFLOP/s",
                       .axis = "GFLOP/s; for integers, GOP/s (higher is better)",
                       .combine = Combine::geomean,
                       .write = format_number},
                      analysis.run, gflops);
}

Chart bandwidth_chart(const RunAnalysis& analysis) {
  return metric_chart({.id = "bandwidth",
                       .name = "Bandwidth",
                       .title = "Bandwidth",
                       .superlative = "has the highest GB/s",
                       .axis = "GB/s, each tensor counted once (higher is better)",
                       .combine = Combine::geomean,
                       .write = format_number},
                      analysis.run, gbytes_per_second);
}

Chart with_bars(Chart chart, const Run& run, std::vector<Bar> bars) {
  const std::vector<std::string> names = series_names(run);
  std::map<std::string, std::size_t> group_of;
  for (Bar& bar : bars) {
    const Case& one = run.cases[*bar.position];
    const auto [group, is_new] =
        group_of.try_emplace(one.problem.full_shape().key() + ' ' + one.name, chart.groups.size());
    if (is_new) {
      chart.groups.push_back({one.name});
    }
    bar.series = add_once(chart.series, names[*bar.position]);
    chart.groups[group->second].bars.push_back(std::move(bar));
  }
  return chart;
}

}  // namespace opscope
