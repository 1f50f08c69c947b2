#include "engine/report/results/sample_charts.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/report/cells.h"
#include "engine/report/plotting.h"
#include "engine/statistics/statistics.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::string series_of(std::span<const NamedResult> results, const NamedResult& one,
                      std::size_t round) {
  if (results.size() > 1) {
    return one.name;
  }
  const std::optional<Clocks>& clocks = one.result->rounds[round].clocks;
  return fmt::format("round {}{}", round + 1,
                     clocks && clocks->sm_mhz > 0 ? fmt::format(", {} MHz", clocks->sm_mhz) : "");
}

std::string note_on(std::span<const NamedResult> results) {
  constexpr double least_share = 0.005;
  bool is_disturbed = false;
  bool has_waited = false;
  for (const NamedResult& one : results) {
    is_disturbed = is_disturbed || one.result->disturbed;
    has_waited = has_waited || one.result->waited_share >= least_share;
  }
  if (is_disturbed) {
    return "Another program disturbed it, so these samples are only a rough guide";
  }
  return has_waited ? "Samples that waited for another program were set aside" : "";
}

Chart empty_chart(const std::string& title, std::span<const NamedResult> results) {
  const auto words = [&](const NamedResult& one) {
    const Timing& timing = *one.result->timing;
    return fmt::format("{}{}{}", marked(format_time(timing.median_us), *one.result),
                       one.result->disturbed ? "" : " (" + format_interval(timing) + ')',
                       results.size() > 1 ? " in " + one.name : "");
  };
  return {.kind = Chart::Kind::lines,
          .name = title,
          .title = title,
          .subtitle = results.empty() ? "It has no time" : note_on(results),
          .finding = results.empty() ? "" : title + " takes " + listed(names_of(results, words))};
}

/// Shares rather than counts, since runs differ in how many samples they have. A sample outside
/// the range counts at its nearer end.
Line histogram(const std::vector<float>& samples, double low, double high, double unit_us) {
  constexpr int bins = 40;
  const double width = std::max(high - low, 1e-3 * high) / bins;
  Line line{.style = Line::Style::area};
  for (int bin = -1; bin <= bins; ++bin) {
    line.points.push_back({(low + (bin + 0.5) * width) / unit_us});
  }
  for (const float us : samples) {
    const auto bin = static_cast<std::size_t>(std::clamp((us - low) / width, 0.0, bins - 1.0));
    line.points[bin + 1].y += 100 / static_cast<double>(samples.size());
  }
  return line;
}

}  // namespace

Chart samples_chart(const std::string& title, std::span<const NamedResult> results) {
  Chart chart = empty_chart(title, results);
  const TimeUnit unit = time_unit_for(results.empty() ? 1 : results[0].result->timing->median_us);
  chart.id = "samples";
  chart.axis = fmt::format("Time of a launch in {}", unit.name);
  chart.x_axis = "Sampling time in ms, without the pauses between rounds";
  chart.starts_at_zero = false;
  double longest_ms = 0;
  for (const NamedResult& one : results) {
    double ms = 0;
    for (std::size_t number = 0; const Round& round : one.result->rounds) {
      std::vector<Point>& points =
          points_of(chart, series_of(results, one, number++), Line::Style::dots);
      const std::string clocks = round.clocks ? '\n' + round.clocks->describe() : "";
      for (const float us : round.times_us) {
        ms += static_cast<double>(round.launches) * us / 1e3;
        points.push_back({.x = ms,
                          .y = us / unit.us,
                          .text = fmt::format("{}\nround {}{}", format_time(us), number, clocks)});
      }
    }
    longest_ms = std::max(longest_ms, ms);
  }
  for (const NamedResult& one : results) {
    const double us = one.result->timing->median_us;
    chart.series.push_back(
        fmt::format("{} {}", results.size() > 1 ? one.name : "median", format_time(us)));
    chart.lines.push_back({{{0, us / unit.us}, {longest_ms, us / unit.us}}, Line::Style::guide});
  }
  return chart;
}

Chart distribution_chart(const std::string& title, std::span<const NamedResult> results) {
  Chart chart = empty_chart(title, results);
  chart.id = "distribution";
  chart.axis = "% of samples";
  chart.log_values = false;
  std::vector<std::vector<float>> samples;
  for (const NamedResult& one : results) {
    for (std::size_t number = 0; const Round& round : one.result->rounds) {
      const std::size_t series = add_once(chart.series, series_of(results, one, number++));
      samples.resize(chart.series.size());
      samples[series].insert(samples[series].end(), round.times_us.begin(), round.times_us.end());
    }
  }
  double low = INFINITY;
  double high = 0;
  for (const std::vector<float>& own : samples) {
    low = std::min(low, quantile(own, 0));
    high = std::max(high, quantile(own, 0.95));
  }
  if (!samples.empty()) {
    chart.subtitle += chart.subtitle.empty() ? "" : ". ";
    chart.subtitle += "Outliers are counted in the last bin";
  }
  const TimeUnit unit = time_unit_for(high);
  chart.x_axis = fmt::format("Time in {}", unit.name);
  for (const std::vector<float>& own : samples) {
    chart.lines.push_back(histogram(own, low, high, unit.us));
  }
  return chart;
}

Chart clocks_chart(const std::string& title, std::span<const NamedResult> results) {
  Chart chart = empty_chart(title, results);
  chart.id = "clocks";
  chart.axis = "The lowest clock in MHz";
  chart.x_axis = "Round";
  chart.has_named_x = true;
  chart.log_values = false;
  for (const NamedResult& one : results) {
    const std::string whose = results.size() > 1 ? ", " + one.name : "";
    for (double x = 0; const Round& round : one.result->rounds) {
      ++x;
      chart.x_ticks[x] = fmt::format("{}", x);
      const Clocks clocks = round.clocks.value_or(Clocks());
      for (const auto& [name, mhz] :
           {std::pair{"cores", clocks.sm_mhz}, {"memory", clocks.memory_mhz}}) {
        if (mhz > 0) {
          points_of(chart, name + whose)
              .push_back({.x = x,
                          .y = static_cast<double>(mhz),
                          .text = format_time(median(round.times_us)) + '\n' + clocks.describe()});
        }
      }
      if (!clocks.throttles.empty()) {
        chart.marks.push_back({x, "held down by " + join(clocks.throttles) + whose});
      }
    }
  }
  std::ranges::stable_sort(chart.marks, {}, &Mark::x);
  chart.subtitle = chart.lines.empty() ? "No clocks were recorded" : "";
  return chart;
}

}  // namespace opscope
