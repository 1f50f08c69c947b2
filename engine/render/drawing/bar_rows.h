#pragma once

#include <span>

#include "engine/render/drawing/layout.h"

// A chart's bars from top to bottom, one to a row. Depths count rows.
namespace opscope {

struct BarRow {
  const BarGroup* group;
  const Bar* bar;
  double top;
};

/// Without the hidden series, and with gaps between groups of several bars.
std::vector<BarRow> bar_rows(const Chart& chart, const Viewpoint& viewpoint);

/// From the top of the first to the bottom of the last.
double height_of(std::span<const BarRow> rows);

/// Pages that are at most `height` high. A group is parted only if it fills a page alone.
std::vector<std::span<const BarRow>> paginate(std::span<const BarRow> rows, double height);

}  // namespace opscope
