#include "engine/render/drawing/plane.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

namespace opscope {
namespace {

/// With some room at both ends.
Scale scale_for(const std::vector<double>& values, bool is_logarithmic) {
  if (values.empty()) {
    return {1, 2, is_logarithmic};
  }
  const auto [low, high] = std::ranges::minmax(values);
  if (high > low) {
    return Scale{low, high, is_logarithmic}.part(-0.05, 1.05);
  }
  return is_logarithmic ? Scale{low / 2, 2 * low, true} : Scale{low - 1, low + 1};
}

Ticks ticks_at_cells(const std::vector<std::string>& names) {
  Ticks ticks;
  for (double middle = 0.5; const std::string& name : names) {
    ticks[middle++] = name;
  }
  return ticks;
}

}  // namespace

// A wild interval runs to the edge rather than flattening the lines.
Ranges whole_ranges(const Chart& chart, const Viewpoint& viewpoint) {
  if (chart.kind == Chart::Kind::heat_map) {
    return {{0, static_cast<double>(chart.column_names.size())},
            {0, static_cast<double>(chart.row_names.size())}};
  }
  std::vector<double> across;
  std::vector<double> values;
  std::vector<double> up;
  const auto take = [&](const Point& point, bool is_hidden) {
    across.push_back(point.x);
    if (point.y > 0 && !is_hidden) {
      values.push_back(point.y);
      up.insert(up.end(), {point.y, std::clamp(point.high, point.y, 1.5 * point.y)});
    }
  };
  for (std::size_t series = 0; series < chart.lines.size() - chart.guides(); ++series) {
    const bool is_hidden = viewpoint.hidden.contains(chart.series[series]);
    for (const Point& point : chart.lines[series].points) {
      take(point, is_hidden);
    }
  }
  for (const Point& point : chart.also_in_view) {
    take(point, false);
  }
  std::ranges::copy(std::views::keys(chart.x_ticks), std::back_inserter(across));
  const Spread spread = spread_of(values);
  const bool is_logarithmic = chart.log_values.value_or(spread.is_wide || spread.cut.has_value());
  return {scale_for(across, chart.log_x),
          is_logarithmic || !chart.starts_at_zero
              ? scale_for(up, is_logarithmic).part(0, 1.04)
              : Scale{0, up.empty() ? 1 : 1.08 * std::ranges::max(up)}};
}

Ticks bottom_ticks(const Chart& chart, const Scale& x, double font) {
  if (chart.kind == Chart::Kind::heat_map) {
    return ticks_that_fit(ticks_at_cells(chart.column_names), x, font, false);
  }
  const Ticks listed = ticks_that_fit(chart.x_ticks, x, font, false);
  return chart.has_named_x || listed.size() >= std::clamp<std::size_t>(chart.x_ticks.size(), 1, 2)
             ? listed
             : ticks_that_fit(x.ticks(6 * font), x, font, false);
}

Ticks left_ticks(const Chart& chart, const Scale& y, double font) {
  return ticks_that_fit(
      chart.kind == Chart::Kind::heat_map ? ticks_at_cells(chart.row_names) : y.ticks(3 * font), y,
      font, true);
}

std::size_t points_in_view(const Canvas& canvas, const Ranges& axes) {
  const auto is_in_view = [&](const Point& point) { return axes.hold(point.x, point.y); };
  std::size_t count = 0;
  for (std::size_t series = 0; series < canvas.chart.lines.size(); ++series) {
    count += canvas.is_hidden(series)
                 ? 0
                 : std::ranges::count_if(canvas.chart.lines[series].points, is_in_view);
  }
  return count;
}

double marker_radius(const Point& point, std::size_t points, double font) {
  constexpr std::size_t few_points = 300;
  const double usual = points > few_points ? 0.2 : 0.32;
  return std::round(2 * point.size * (points > most_detailed_points ? 0.14 : usual) * font) / 2;
}

std::vector<Pixel> clipped(const Pixel& from, const Pixel& to, const Box& box) {
  double first = 0;
  double last = 1;
  for (const auto& [start, run, low, high] :
       {std::array{from.x, to.x - from.x, box.left, box.right},
        std::array{from.y, to.y - from.y, box.top, box.bottom}}) {
    if (run != 0) {
      const auto [in, out] = std::minmax({(low - start) / run, (high - start) / run});
      std::tie(first, last) = std::pair(std::max(first, in), std::min(last, out));
    } else if (start < low || start > high) {
      return {};
    }
  }
  const auto at = [&](double share) {
    return Pixel{std::lerp(from.x, to.x, share), std::lerp(from.y, to.y, share)};
  };
  return first < last ? std::vector{at(first), at(last)} : std::vector<Pixel>();
}

Crowd::Crowd(const Box& area, double cell)
    : area_{area.left, area.top, std::max(area.right, area.left), std::max(area.bottom, area.top)},
      cell_(cell),
      columns_(column_of(area_.right) + 1),
      taken_(columns_ * (row_of(area_.bottom) + 1)) {}

bool Crowd::admits(const Pixel& place) {
  return area_.contains(place) &&
         std::exchange(taken_[row_of(place.y) * columns_ + column_of(place.x)], 1) == 0;
}

int Crowd::count_in(const Box& box) const {
  const Pixel first = area_.nearest({box.left, box.top});
  const Pixel last = area_.nearest({box.right, box.bottom});
  int count = 0;
  for (std::size_t row = row_of(first.y); row <= row_of(last.y); ++row) {
    for (std::size_t column = column_of(first.x); column <= column_of(last.x); ++column) {
      count += taken_[row * columns_ + column];
    }
  }
  return count;
}

}  // namespace opscope
