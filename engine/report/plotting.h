#pragma once

#include "engine/base/names.h"
#include "engine/document/chart.h"
#include "engine/model/result.h"

namespace opscope {

/// Gives the bar the median and the interval, in units of `unit_us`.
inline void set_time(Bar& bar, const Timing& timing, double unit_us) {
  bar.value = timing.median_us / unit_us;
  bar.low = timing.low_us / unit_us;
  bar.high = timing.high_us / unit_us;
}

/// The points of the series `name`, which is added if it is new.
inline std::vector<Point>& points_of(Chart& chart, const std::string& name,
                                     Line::Style style = Line::Style::joined) {
  const std::size_t series = add_once(chart.series, name);
  chart.lines.resize(chart.series.size(), {.style = style});
  return chart.lines[series].points;
}

inline void sort_points(Chart& chart) {
  for (Line& line : chart.lines) {
    std::ranges::stable_sort(line.points, {}, &Point::x);
  }
}

}  // namespace opscope
