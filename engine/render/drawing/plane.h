#pragma once

#include "engine/render/drawing/canvas.h"

// What the two painters of a chart with two numeric axes share: the layout for exports, and
// QCustomPlot in the window.
namespace opscope {

/// Of the series that are not hidden, with some room at the ends.
Ranges whole_ranges(const Chart& chart, const Viewpoint& viewpoint);
inline Ranges ranges_in_view(const Chart& chart, const Viewpoint& viewpoint) {
  return viewpoint.ranges ? *viewpoint.ranges : whole_ranges(chart, viewpoint);
}

/// The ticks that fit on an axis that has its place.
Ticks bottom_ticks(const Chart& chart, const Scale& x, double font);
Ticks left_ticks(const Chart& chart, const Scale& y, double font);

std::size_t points_in_view(const Canvas& canvas, const Ranges& axes);
/// Beyond these many, points are small, and have neither lines nor intervals.
inline constexpr std::size_t most_detailed_points = 1000;
/// In steps of half a pixel, among so many points.
double marker_radius(const Point& point, std::size_t points, double font);

/// The part of a straight line that lies in the box. Empty if none does.
std::vector<Pixel> clipped(const Pixel& from, const Pixel& to, const Box& box);

/// Remembers which cells of a grid have a point, since more would not show.
class Crowd {
 public:
  Crowd(const Box& area, double cell);

  /// Returns whether it is in the area, and the first in its cell.
  bool admits(const Pixel& place);
  /// How many of the cells that the box touches have a point.
  int count_in(const Box& box) const;

 private:
  std::size_t column_of(double x) const {
    return static_cast<std::size_t>((x - area_.left) / cell_);
  }
  std::size_t row_of(double y) const { return static_cast<std::size_t>((y - area_.top) / cell_); }

  Box area_;
  double cell_;
  std::size_t columns_;
  std::vector<char> taken_;
};

// These are for axes that have their places, with so many `points` in view.
/// The markers and their intervals, with a target for each.
void draw_points(Canvas& canvas, const Ranges& axes, std::size_t points);
/// Guides, marks, arrows, the selection and the names of points.
void annotate_lines(Canvas& canvas, const Ranges& axes, std::size_t points);
/// The selection and each tile's figure.
void annotate_tiles(Canvas& canvas, const Ranges& axes);

/// From the values of a heat map to the shares that `heat_colour` takes.
Scale heat_scale(const Chart& chart);
Colour heat_colour(double share);
/// It takes its width from the room.
void add_colour_key(Canvas& canvas);

}  // namespace opscope
