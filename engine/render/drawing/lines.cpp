#include <algorithm>
#include <cmath>

#include "engine/render/drawing/plane.h"

// The axes and the data of a chart of lines.
namespace opscope {
namespace {

Ranges add_axes(Canvas& canvas) {
  const Chart& chart = canvas.chart;
  const double font = canvas.sheet.font;
  auto [x, y] = ranges_in_view(chart, canvas.viewpoint);
  std::ptrdiff_t breaks = 0;
  for (const auto& [value, words] : chart.x_ticks) {
    breaks = std::max(breaks, std::ranges::count(words, '\n'));
  }
  Box& plot = canvas.scene.plot = canvas.room;
  plot.bottom = std::max(plot.bottom - canvas.axis_height(breaks + 1), plot.top + 1);
  std::tie(y.from, y.to) = std::pair(plot.bottom, plot.top);
  const Ticks up = left_ticks(chart, y, font);
  plot.left = std::min(plot.left + canvas.axis_width(up), plot.right - 1);
  std::tie(x.from, x.to) = std::pair(plot.left, plot.right);
  canvas.scene.clip = plot;
  canvas.scene.has_log_values = y.is_logarithmic;
  canvas.add_left_axis(y, up, chart.axis, true);
  canvas.add_bottom_axis(x, bottom_ticks(chart, x, font), chart.x_axis, true);
  return {x, y};
}

/// A histogram's steps.
void add_area(Canvas& canvas, const Ranges& axes, std::size_t series) {
  const Box& plot = canvas.scene.plot;
  std::vector<Pixel> stroke;
  for (const Point& point : canvas.chart.lines[series].points) {
    const Pixel place{axes.x(point.x), axes.y(point.y)};
    if (!stroke.empty()) {
      const Pixel step{(stroke.back().x + place.x) / 2, stroke.back().y};
      stroke.insert(stroke.end(), {step, {step.x, place.y}});
    }
    stroke.push_back(place);
  }
  std::ranges::transform(stroke, stroke.begin(), [&](Pixel pixel) { return plot.nearest(pixel); });
  const SeriesStyle& style = canvas.styles[series];
  canvas.scene.data.emplace_back(Path{{stroke}, style.colour, 2, style.pattern % 2 == 1, 0.3});
}

void add_joins(Canvas& canvas, const Ranges& axes, std::size_t series) {
  const std::vector<Point>& points = canvas.chart.lines[series].points;
  const SeriesStyle& style = canvas.styles[series];
  Path path{{}, style.colour, points.size() > 100 ? 1.0 : 2.0, style.pattern % 2 == 1};
  for (std::size_t i = 1; i < points.size(); ++i) {
    const std::vector<Pixel> part =
        clipped({axes.x(points[i - 1].x), axes.y(points[i - 1].y)},
                {axes.x(points[i].x), axes.y(points[i].y)}, canvas.scene.plot);
    if (part.empty() || points[i].follows_a_gap) {
      continue;
    }
    if (!path.strokes.empty() && path.strokes.back().back().x == part[0].x &&
        path.strokes.back().back().y == part[0].y) {
      path.strokes.back().push_back(part[1]);
    } else {
      path.strokes.push_back(part);
    }
  }
  canvas.scene.data.emplace_back(std::move(path));
}

void add_points(Canvas& canvas, const Ranges& axes, std::size_t series, std::size_t points,
                Crowd& crowd) {
  Scene& scene = canvas.scene;
  const bool is_crowded = points > most_detailed_points;
  const Colour colour = canvas.styles[series].colour;
  constexpr double large_size = 2.5;  // Such a point shows even in a crowd.
  const Colour pale = blend(colour, canvas.sheet.background, 0.7);
  Path intervals{.colour = colour};
  std::map<std::pair<double, bool>, std::vector<Pixel>, std::greater<>> markers;
  for (const Point& point : canvas.chart.lines[series].points) {
    if (!axes.hold(point.x, point.y)) {
      continue;
    }
    const auto [x, y] = Pixel{axes.x(point.x), axes.y(point.y)};
    if (is_crowded && !crowd.admits({x, y}) && point.size < large_size) {
      continue;
    }
    const double radius = marker_radius(point, points, canvas.sheet.font);
    scene.targets.push_back({Box{x, y, x, y}.grown(8), point.position, point.text});
    if (is_crowded) {
      scene.data.emplace_back(
          Patch{Box{x, y, x, y}.grown(0.8 * radius), point.disturbed ? pale : colour});
      continue;
    }
    markers[{radius, point.disturbed}].push_back({x, y});
    if (point.high > point.low && !point.disturbed) {
      intervals.strokes.push_back(
          {{x, axes.y.clamped(point.low)}, {x, axes.y.clamped(point.high)}});
    }
  }
  scene.data.emplace_back(std::move(intervals));
  for (const auto& [kind, places] : markers) {
    scene.data.emplace_back(canvas.markers(places, series, kind.first, kind.second));
  }
}

}  // namespace

void draw_points(Canvas& canvas, const Ranges& axes, std::size_t points) {
  std::array crowds{Crowd(canvas.scene.plot, 3), Crowd(canvas.scene.plot, 3)};
  for (std::size_t series = 0; series < canvas.chart.lines.size(); ++series) {
    if (const Line::Style style = canvas.chart.lines[series].style;
        !canvas.is_hidden(series) && (style == Line::Style::joined || style == Line::Style::dots)) {
      add_points(canvas, axes, series, points, crowds[canvas.chart.lines[series].is_faint ? 1 : 0]);
    }
  }
}

void draw_lines(Canvas& canvas) {
  const Chart& chart = canvas.chart;
  const Ranges axes = add_axes(canvas);
  const std::size_t points = points_in_view(canvas, axes);
  for (std::size_t series = 0; series < chart.lines.size(); ++series) {
    const Line::Style style =
        canvas.is_hidden(series) ? Line::Style::dots : chart.lines[series].style;
    if (style == Line::Style::area) {
      add_area(canvas, axes, series);
    } else if (style == Line::Style::joined && points <= most_detailed_points) {
      add_joins(canvas, axes, series);
    }
  }
  draw_points(canvas, axes, points);
  annotate_lines(canvas, axes, points);
}

}  // namespace opscope
