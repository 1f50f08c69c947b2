#include "engine/report/trend/trend_report.h"

#include <fmt/format.h>

#include <cmath>

#include <set>
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/document/prose.h"
#include "engine/render/json.h"
#include "engine/report/plotting.h"
#include "engine/report/records.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::string status_of(const TrendPoint& point) {
  return point.remark.empty() ? std::string(name_of(point.status)) : point.remark;
}

std::string step_words(const TrendPoint& point) {
  return format_speedup(1 / *point.step) + " from here on" +
         (point.commit.empty() ? "" : ", at commit " + point.commit);
}

}  // namespace

std::string describe_steps(std::span<const TrendPoint> points) {
  std::vector<std::string> steps;
  for (const TrendPoint& point : points) {
    if (point.step) {
      steps.push_back(fmt::format("{} at run {}{}", format_speedup(1 / *point.step), point.run,
                                  point.commit.empty() ? "" : " (" + point.commit + ')'));
    }
  }
  return steps.empty() ? "No lasting step stands out from the noise."
                       : "It became " + listed(steps, 5) + '.';
}

Table trend_table(std::span<const TrendPoint> points) {
  Table table{{{"run", "Run", true},
               {"started", "Started"},
               {"label", "Label"},
               {"status", "Status"},
               {"time", "Time", true},
               {"interval", "Interval", true},
               {"commit", "Commit"},
               {"step", "Step"},
               {"changed", "Changed"}}};
  for (const TrendPoint& point : points) {
    table.rows.push_back({{std::to_string(point.run)},
                          {local_time(point.started_at)},
                          {point.label},
                          {status_of(point) + (point.disturbed ? ", disturbed" : "")},
                          {point.timing ? format_time(point.timing->median_us) : ""},
                          {point.timing ? format_interval(*point.timing) : ""},
                          {point.commit},
                          {point.step ? format_speedup(1 / *point.step) : ""},
                          {join(point.changes, "; ")}});
  }
  if (std::ranges::all_of(points, &std::string::empty, &TrendPoint::commit)) {
    table.remove_column("commit");
  }
  if (std::ranges::none_of(points, &std::optional<double>::has_value, &TrendPoint::step)) {
    table.remove_column("step");
  }
  return table;
}

Chart trend_chart(const std::string& subject, const std::string& subtitle,
                  std::span<const TrendPoint> points) {
  constexpr std::size_t longest_label = 16;
  double longest = 0;
  for (const TrendPoint& point : points) {
    longest = std::max(longest, point.timing ? point.timing->median_us : 0);
  }
  const TimeUnit unit = time_unit_for(longest);
  Chart chart{.kind = Chart::Kind::lines,
              .id = "trend",
              .name = subject + ' ' + subtitle,
              .title = fmt::format("{} over {}", subject, counted(points.size(), "run")),
              .subtitle = subtitle,
              .axis = fmt::format("Median time in {}", unit.name),
              .x_axis = "Run, its label, and the day it started",
              .has_named_x = true};
  chart.finding = describe_steps(points);
  if (!points.empty()) {
    chart.caption = points.back().device_name;
  }
  std::set<std::string> broken;  // The devices whose last run has no time.
  for (double x = 1; const TrendPoint& point : points) {
    const std::string started = local_time(point.started_at);
    chart.x_ticks[x] =
        fmt::format("{} {}\n{}", point.run, shortened(printable(point.label), longest_label),
                    started.substr(0, started.find(' ')));
    const std::string run = run_title({.id = point.run, .label = point.label});
    std::vector<std::string> news = point.changes;
    if (point.step) {
      news.insert(news.begin(), step_words(point));
    }
    if (!news.empty()) {
      chart.marks.push_back({x - 0.5, run + ": " + join(news, "; ")});
    }
    if (const std::optional<Timing>& timing = point.timing) {
      points_of(chart, point.device_name)
          .push_back({.x = x,
                      .y = timing->median_us / unit.us,
                      .low = timing->low_us / unit.us,
                      .high = timing->high_us / unit.us,
                      .text = fmt::format("{}\n{}\n{} ({}), {}\n{}", run, started,
                                          format_time(timing->median_us), format_interval(*timing),
                                          point.disturbed ? "disturbed" : name_of(point.status),
                                          join(point.changes, "\n")),
                      .disturbed = point.disturbed,
                      .follows_a_gap = broken.erase(point.device_name) > 0});
    } else {
      broken.insert(point.device_name);
      chart.marks.push_back({x, fmt::format("{}: {}", run, status_of(point))});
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
                         {"disturbed", point.disturbed},
                         {"commit", point.commit},
                         {"step_ratio", records::Json(point.step)},
                         {"remark", point.remark}};
  };
  return records::encode_list("points", records::array_of(points, record), encoding);
}

}  // namespace opscope
