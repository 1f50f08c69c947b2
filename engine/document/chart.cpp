#include "engine/document/chart.h"

#include <algorithm>

namespace opscope {

std::size_t Chart::guides() const {
  return std::ranges::count(lines, Line::Style::guide, &Line::style);
}

std::size_t Chart::bar_count() const {
  std::size_t count = 0;
  for (const BarGroup& group : groups) {
    count += group.bars.size();
  }
  return count;
}

std::size_t Chart::item_count() const {
  std::size_t count = bar_count() + tiles.size();
  for (const Line& line : lines) {
    count += line.points.size();
  }
  return count;
}

bool Chart::offers_log_axis() const {
  const auto is_stacked = [](const BarGroup& group) { return !group.bars.front().parts.empty(); };
  return (kind == Kind::bars && std::ranges::none_of(groups, is_stacked)) ||
         (kind == Kind::lines && also_in_view.empty() &&
          std::ranges::count(lines, Line::Style::area, &Line::style) == 0);
}

std::string Chart::note_on_disturbed() const {
  std::ptrdiff_t count = std::ranges::count(tiles, true, &Tile::disturbed);
  for (const Line& line : lines) {
    count += std::ranges::count(line.points, true, &Point::disturbed);
  }
  if (count == 0) {
    return "";
  }
  return (kind == Kind::heat_map ? "Marked ~: " : "Hollow or pale: ") + std::to_string(count) +
         " disturbed";
}

}  // namespace opscope
