#include "engine/report/sweep_chart.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/studies.h"
#include "engine/model/labels.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

/// A case as a point of a line: without what the axis changes in its labels.
struct SweptCase {
  std::size_t position;
  std::int64_t x;
  std::string line;
};

std::vector<SweptCase> cases_along(const Run& run, const std::string& axis, std::string& common) {
  std::vector<SweptCase> swept;
  std::vector<Case> cases;
  std::set<std::string> layers;
  for (std::size_t position = 0; position < run.cases.size(); ++position) {
    const Origin& origin = run.cases[position].origin;
    const auto own = std::ranges::find(origin.swept, axis, &SweptValue::first);
    if (own == origin.swept.end()) {
      continue;
    }
    SweptCase& point = swept.emplace_back(SweptCase{position, own->second});
    for (const auto& [other, value] : origin.swept) {
      point.line += other == axis || other == "threads" || other == configuration_axis
                        ? ""
                        : fmt::format(" {}={}", other, value);
    }
    Case& one = cases.emplace_back(run.cases[position]);
    one.variant.threads = axis == "threads" ? 0 : one.variant.threads;
    layers.insert(origin.layer);
  }
  const VariantLabels labels = variant_labels(cases);
  for (std::size_t i = 0; i < swept.size(); ++i) {
    swept[i].line = trim((layers.size() > 1 ? cases[i].origin.layer : "") + swept[i].line + ' ' +
                         labels.each[i]);
  }
  common = (layers.size() == 1 ? "From " + *layers.begin() + ", " : "") + labels.common;
  return swept;
}

void label_axis(const std::vector<SweptCase>& swept, Chart& chart) {
  for (const SweptCase& point : swept) {
    chart.x_ticks[static_cast<double>(point.x)] = std::to_string(point.x);
  }
  const double first = chart.x_ticks.begin()->first;
  const double last = chart.x_ticks.rbegin()->first;
  const double middle = std::next(chart.x_ticks.begin(), std::ssize(chart.x_ticks) / 2)->first;
  chart.log_x = first > 0 && middle < last / 3;
}

std::string why_no_point(const std::string& line, const Result& result) {
  const std::string reason(result.disturbed ? "disturbed" : name_of(result.verdict.status));
  return std::string(trim(line + ' ' + reason));
}

Chart sweep_chart(const Run& run, const std::string& axis, bool shows_rate) {
  std::string common;
  const std::vector<SweptCase> swept = cases_along(run, axis, common);
  const bool in_bytes = std::ranges::all_of(swept, [&](const SweptCase& point) {
    return run.cases[point.position].problem.op->is_memory_bound();
  });
  const auto rate = in_bytes ? gbytes_per_second : gflops;
  Chart chart{.id = (shows_rate ? "rate-over-" : "time-over-") + axis,
              .name = (shows_rate ? "Rate over " : "Time over ") + axis,
              .subtitle = common + " on " +
                          (axis == "threads" ? run.info.device_name : device_label(run.info)),
              .axis = "Median time in ms",
              .x_axis = axis};
  chart.title = chart.name;
  if (shows_rate) {
    chart.axis = in_bytes ? "GB/s" : "GFLOP/s";
  }
  label_axis(swept, chart);
  std::map<std::string, std::size_t> numbers;
  for (const auto& [position, x, name] : swept) {
    const auto [line, is_new] = numbers.try_emplace(name, chart.lines.size());
    if (is_new) {
      chart.series.push_back(name);
      chart.lines.emplace_back();
    }
    const std::optional<Result>& result = run.results[position];
    if (run.trusted(position)) {
      const auto value = [&, place = position](double us) {
        return shows_rate ? rate(run.cases[place].problem, us) : us / 1e3;
      };
      const auto [low, high] =
          std::minmax({value(result->timing->low_us), value(result->timing->high_us)});
      chart.lines[line->second].points.push_back(
          {static_cast<double>(x), value(result->timing->median_us), low, high, "", position});
      if (result->verdict.status == Status::inexact &&
          !chart.series[line->second].ends_with(" inexact")) {
        chart.series[line->second] += " inexact";
      }
    } else if (result) {
      chart.marks.push_back({static_cast<double>(x), why_no_point(name, *result)});
    }
  }
  for (Line& line : chart.lines) {
    std::ranges::stable_sort(line.points, {}, &Point::x);
  }
  std::ranges::stable_sort(chart.marks, {}, &Mark::x);
  if (chart.series.size() == 1 && chart.series[0].ends_with("inexact")) {
    chart.title += ", inexact";
  }
  return chart;
}

}  // namespace

void offer_sweep_charts(const Run& run, std::vector<ChartOffer>& offers) {
  std::map<std::string, std::set<std::int64_t>> values;
  for (const Case& one : run.cases) {
    for (const auto& [axis, value] : one.origin.swept) {
      values[axis].insert(value);
    }
  }
  std::erase_if(values, [](const auto& entry) {
    return entry.first == algorithm_axis || entry.first == configuration_axis;
  });
  std::vector<std::string> axes = names_of(values, [](const auto& entry) { return entry.first; });
  std::ranges::stable_sort(axes, std::greater(),
                           [&](const std::string& axis) { return values.at(axis).size(); });
  for (const std::string& axis : axes) {
    // A short list of batches is a few problems rather than a curve.
    const bool is_headline = axis != "batch" || values.at(axis).size() > 3;
    offers.push_back({"Rate over " + axis,
                      [axis](const Run& now) { return sweep_chart(now, axis, true); },
                      is_headline});
    offers.push_back(
        {"Time over " + axis, [axis](const Run& now) { return sweep_chart(now, axis, false); }});
  }
}

}  // namespace opscope
