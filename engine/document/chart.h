#pragma once

// What a chart shows, apart from how it is drawn.

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/document/table.h"

namespace opscope {

struct Bar {
  /// Of its case in the run. None for a sum or a published figure.
  std::optional<std::size_t> position;
  std::size_t series = 0;
  std::optional<double> value;  ///< None while it is to be measured, or if it is not valid.
  double low = 0;
  double high = 0;
  std::string text;        ///< Beside the bar: its value and marks, or why it has none.
  bool alarms = false;     ///< The text tells of a failure.
  bool disturbed = false;  ///< It is drawn hollow.
  bool inexact = false;
  std::vector<double> parts;    ///< If it is stacked: the length of each series in it.
  std::optional<double> start;  ///< Only the layout of a waterfall sets it.
};

/// The bars of one layer, or of a group of layers.
struct BarGroup {
  std::string label;
  std::vector<Bar> bars;
};

struct Point {
  double x = 0;
  double y = 0;
  double low = 0;  ///< With `high`, the interval of y. Equal if it has none.
  double high = 0;
  std::string text;                           ///< For a tooltip.
  std::optional<std::size_t> position;        ///< Of its case in the run.
  std::string label;                          ///< Written beside it, where there is room.
  double weight = 0;                          ///< The heaviest in view are named first.
  double size = 1;                            ///< Of its marker, across.
  bool disturbed = false;                     ///< It is drawn hollow.
  bool follows_a_gap = false;                 ///< No line leads to it.
  std::optional<std::array<double, 2>> from;  ///< Where an arrow to it starts.
};

/// The points of one series, by ascending x.
struct Line {
  enum class Style : std::uint8_t { joined, dots, guide, area };

  std::vector<Point> points;
  Style style = Style::joined;
  std::optional<std::size_t> marker;  ///< Series with one number here have one shape.
  bool is_faint = false;              ///< It is there to be compared with.
};

/// A vertical line with a footnote.
struct Mark {
  double x = 0;
  std::string text;
};

/// One cell of a heat map.
struct Tile {
  std::size_t position = 0;  ///< Of its case in the run.
  std::size_t column = 0;
  std::size_t row = 0;  ///< From the bottom.
  std::optional<double> value;
  std::string text;
  bool disturbed = false;
};

struct Chart {
  /// The values of `speedups` are ratios, whose bars start at 1 and go either way. Those of a
  /// `waterfall` are changes: each bar starts where the last one ended, and their total comes last.
  enum class Kind : std::uint8_t { bars, speedups, waterfall, lines, heat_map };

  Kind kind = Kind::bars;
  std::string id;
  std::string name;  ///< With the id, it tells this chart from any other.
  std::string title;
  bool names_its_subject = false;  ///< Otherwise the title is to get the name of what was measured.
  std::string subtitle;
  std::string finding;  ///< What it shows, in a sentence. It is a slide's heading.
  std::string remark;   ///< Further sentences for a slide.
  /// "takes longest": makes a finding of the longest bar that is shown, if there is no other.
  std::string superlative;
  std::string caption;  ///< The device, the batch and the libraries.
  std::string axis;     ///< Of the values.
  /// Their names decide their colours. A legend is drawn if there are several.
  std::vector<std::string> series;

  std::vector<BarGroup> groups;
  Combine combine = Combine::none;                 ///< How the bars of several layers become one.
  std::function<std::string(double value)> write;  ///< The text of such a bar.
  bool is_summary = false;                         ///< Each group of bars is a group of layers.

  std::string x_axis;
  std::vector<Line> lines;                ///< One for each series, with any guides last.
  std::map<double, std::string> x_ticks;  ///< As many as fit are shown. Empty for plain numbers.
  bool has_named_x = false;               ///< Only its ticks mean something.
  std::vector<Mark> marks;
  std::vector<Point> also_in_view;  ///< Not drawn. Guides do not widen the ranges, and these do.
  bool log_x = false;
  bool starts_at_zero = true;      ///< A linear axis of values.
  std::optional<bool> log_values;  ///< If empty, it depends on how far apart they are.

  std::string y_axis;
  std::vector<std::string> column_names;
  std::vector<std::string> row_names;
  std::vector<Tile> tiles;

  /// Whether it has two axes to move along.
  bool is_a_plane() const { return kind == Kind::lines || kind == Kind::heat_map; }
  /// "Hollow or pale: 3 disturbed", for points and tiles. It may be empty.
  std::string note_on_disturbed() const;
  std::size_t guides() const;
  std::size_t bar_count() const;
  /// Its bars, points and tiles.
  std::size_t item_count() const;
  /// Whether the reader may choose between a linear and a logarithmic axis.
  bool offers_log_axis() const;
};

}  // namespace opscope
