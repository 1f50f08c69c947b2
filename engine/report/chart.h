#pragma once

// What a chart shows, apart from how it is drawn.

#include <optional>
#include <string>
#include <vector>

#include "engine/measure/run.h"

namespace opscope {

struct Bar {
  std::optional<std::size_t>
      position;  ///< Of its case in the run. None for a sum or a published figure.
  std::size_t series = 0;
  std::optional<double> value;  ///< None while it is to be measured, or if it is not valid.
  double low = 0;
  double high = 0;
  std::string text;  ///< Beside the bar: its value and marks, or why it has none.
};

/// The bars of one layer.
struct BarGroup {
  std::string label;
  std::vector<Bar> bars;
};

struct Chart {
  std::string id;
  std::string name;  ///< Short, for a menu.
  std::string title;
  std::string subtitle;
  std::string axis;
  std::optional<double> baseline;   ///< Where to draw a line: at 1 for ratios.
  std::vector<std::string> series;  ///< One empty name if all bars are of one kind.
  std::vector<BarGroup> groups;
  bool headline = false;  ///< It is a report of this run, not just a view of it.
};

/// Time, throughput and bandwidth, then the passes and each speed-up that the run allows.
std::vector<Chart> make_charts(const Run& run);

/// The one to show first: the first headline, else the times.
const Chart& headline_chart(const std::vector<Chart>& charts);

}  // namespace opscope
