#pragma once

// What a chart shows, apart from how it is drawn.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/run.h"

namespace opscope {

struct Bar {
  std::optional<std::size_t>
      position;  ///< Of its case in the run. None for a sum or a published figure.
  std::size_t series = 0;
  std::optional<double> value;  ///< None while it is to be measured, or if it is not valid.
  double low = 0;
  double high = 0;
  std::string text;           ///< Beside the bar: its value and marks, or why it has none.
  bool alarms = false;        ///< The text tells of a failure.
  bool disturbed = false;     ///< It is drawn hollow.
  std::vector<double> parts;  ///< If it is stacked: the length of each series in it.
};

/// The bars of one layer.
struct BarGroup {
  std::string label;
  std::vector<Bar> bars;
};

struct Point {
  double x = 0;
  double y = 0;
  double low = 0;  ///< With `high`, the interval of y. Equal if it has none.
  double high = 0;
  std::string text;                     ///< For a tooltip.
  std::optional<std::size_t> position;  ///< Of its case in the run.
};

/// The points of one series, by ascending x.
struct Line {
  enum class Style : std::uint8_t { joined, dots, guide, area };

  std::vector<Point> points;
  Style style = Style::joined;
};

/// A vertical line with a caption.
struct Mark {
  double x = 0;
  std::string text;
};

/// Bars, or lines if it has an `x_axis`.
struct Chart {
  std::string id;
  std::string name;  ///< Short, for a menu.
  std::string title;
  std::string subtitle;
  std::string axis;                 ///< Of the values.
  std::optional<double> baseline;   ///< Where to draw a line: at 1 for ratios.
  std::vector<std::string> series;  ///< One empty name if all bars are of one kind.
  std::vector<BarGroup> groups;

  std::string x_axis;
  std::vector<Line> lines;                ///< One for each series, with any guides last.
  std::map<double, std::string> x_ticks;  ///< As many as fit are shown. Empty for plain numbers.
  std::vector<Mark> marks;
  bool log_x = false;
  bool log_values = false;

  std::size_t guides() const;
};

/// A chart that a run's cases allow. It can be made again as the results come in.
struct ChartOffer {
  std::string name;
  std::function<Chart(const Run&)> make;
  bool headline = false;  ///< It is a report of this run, not just a view of it.
};

/// Time, throughput and bandwidth, then its roofline and those of its studies, sweeps, networks,
/// passes and speed-ups.
std::vector<ChartOffer> offer_charts(const Run& run);

/// The number of the one to show first: the first headline, else the times.
std::size_t headline_of(const std::vector<ChartOffer>& offers);

}  // namespace opscope
