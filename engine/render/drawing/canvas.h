#pragma once

#include "engine/render/drawing/layout.h"
#include "engine/render/drawing/scale.h"
#include "engine/render/drawing/series_styles.h"

namespace opscope {

/// A scene in the making, with what every kind of chart has: heading, legend, caption and axes.
struct Canvas {
  /// Draws the heading, the legend and the caption. The three must outlive it.
  Canvas(const Chart& drawn, const Sheet& paper, const Viewpoint& view);

  /// `share` of the way from the background to the ink.
  Colour shade(double share) const;
  Text text(Pixel place, std::string words, Text::Anchor anchor, double strength = 1) const;
  bool is_hidden(std::size_t series) const;

  /// Above the earlier ones. It takes its lines from the room.
  void add_footnote(const std::string& words, std::size_t most_lines);
  /// The height that `add_bottom_axis` needs, for ticks of so many lines.
  double axis_height(std::size_t tick_lines = 1) const;
  /// Below the plot.
  void add_bottom_axis(const Scale& x, const Ticks& ticks, const std::string& title, bool has_grid);
  /// The width that `add_left_axis` needs.
  double axis_width(const Ticks& ticks) const;
  void add_left_axis(const Scale& y, const Ticks& ticks, const std::string& title, bool has_grid);

  /// In the series' colour and pattern.
  void fill(std::vector<Figure>& layer, const Box& box, std::size_t series) const;
  /// The series' marker at each place.
  Path markers(const std::vector<Pixel>& places, std::size_t series, double radius,
               bool is_hollow = false) const;

  const Chart& chart;
  const Sheet& sheet;
  const Viewpoint& viewpoint;
  std::vector<SeriesStyle> styles;
  Box room;  ///< What is still free.
  Scene scene;
  std::vector<std::string> footnotes;  ///< Of the marks, from number 1.

 private:
  void add_heading();
  void add_footnotes_of_marks();
  void add_heading_lines(const std::string& words, double size, bool is_bold, double strength);
  void add_legend();
  void add_legend_entry(std::size_t series, const std::string& name, const Box& box);
};

/// Those of the ticks that are on the axis, and have room for their words.
Ticks ticks_that_fit(const Ticks& ticks, const Scale& scale, double font, bool is_upright);

// These fill the canvas's room.
void draw_bars(Canvas& canvas);
void draw_lines(Canvas& canvas);
void draw_heat_map(Canvas& canvas);

}  // namespace opscope
