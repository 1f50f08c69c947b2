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

bool Chart::offers_log_axis() const {
  const auto is_stacked = [](const BarGroup& group) { return !group.bars.front().parts.empty(); };
  return (kind == Kind::bars && std::ranges::none_of(groups, is_stacked)) ||
         (kind == Kind::lines && guides() == 0 &&
          std::ranges::count(lines, Line::Style::area, &Line::style) == 0);
}

}  // namespace opscope
