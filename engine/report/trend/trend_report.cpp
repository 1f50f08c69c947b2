#include "engine/report/trend/trend_report.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/render/json.h"
#include "engine/report/plotting.h"
#include "engine/report/records.h"
#include "engine/wording/labels.h"

namespace opscope {

Table trend_table(std::span<const TrendPoint> points) {
  Table table{{{"run", "Run", true},
               {"started", "Started"},
               {"label", "Label"},
               {"status", "Status"},
               {"time", "Time", true},
               {"interval", "Interval", true},
               {"changed", "Changed"}}};
  for (const TrendPoint& point : points) {
    table.rows.push_back(
        {{std::to_string(point.run)},
         {local_time(point.started_at)},
         {point.label},
         {std::string(name_of(point.status)) + (point.disturbed ? ", disturbed" : "")},
         {point.timing ? format_time(point.timing->median_us) : ""},
         {point.timing ? format_interval(*point.timing) : ""},
         {join(point.changes, "; ")}});
  }
  return table;
}

Chart trend_chart(const Case& one, std::span<const TrendPoint> points) {
  constexpr std::size_t longest_label = 16;
  double longest = 0;
  for (const TrendPoint& point : points) {
    longest = std::max(longest, point.timing ? point.timing->median_us : 0);
  }
  const TimeUnit unit = time_unit_for(longest);
  Chart chart{.kind = Chart::Kind::lines,
              .id = "trend",
              .name = "Trend",
              .title = fmt::format("{} over {}", one.name, counted(points.size(), "run")),
              .subtitle = plain_words(case_label(one)),
              .axis = fmt::format("Median time in {}", unit.name),
              .x_axis = "Run, its label, and the day it started"};
  if (!points.empty()) {
    chart.caption = points.back().device_name;
  }
  for (double x = 1; const TrendPoint& point : points) {
    const std::string started = local_time(point.started_at);
    chart.x_ticks[x] =
        fmt::format("{} {}\n{}", point.run, shortened(printable(point.label), longest_label),
                    started.substr(0, started.find(' ')));
    const std::string run = run_title({.id = point.run, .label = point.label});
    if (!point.changes.empty()) {
      chart.marks.push_back({x - 0.5, run + ": " + join(point.changes, "; ")});
    }
    if (const std::optional<Timing>& timing = point.timing; timing && !point.disturbed) {
      points_of(chart, point.device_name)
          .push_back({x, timing->median_us / unit.us, timing->low_us / unit.us,
                      timing->high_us / unit.us,
                      fmt::format("{}\n{}\n{} ({}), {}\n{}", run, started,
                                  format_time(timing->median_us), format_interval(*timing),
                                  name_of(point.status), join(point.changes, "\n"))});
    } else {
      chart.marks.push_back(
          {x, fmt::format("{}: {}", run, point.disturbed ? "disturbed" : name_of(point.status))});
    }
    ++x;
  }
  return chart;
}

std::string encode_trend(std::span<const TrendPoint> points, Encoding encoding) {
  const auto record = [](const TrendPoint& point) {
    const Timing timing = point.timing.value_or(Timing{NAN, NAN, NAN});  // JSON writes NaN as null.
    return records::Json{{"run", point.run},
                         {"started_at", point.started_at},
                         {"label", point.label},
                         {"device_name", point.device_name},
                         {"status", name_of(point.status)},
                         {"median_us", timing.median_us},
                         {"ci_low_us", timing.low_us},
                         {"ci_high_us", timing.high_us},
                         {"algorithm", point.algorithm},
                         {"changes", point.changes},
                         {"disturbed", point.disturbed}};
  };
  return records::encode_list("points", records::array_of(points, record), encoding);
}

}  // namespace opscope
