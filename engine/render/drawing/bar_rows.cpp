#include "engine/render/drawing/bar_rows.h"

#include <algorithm>

namespace opscope {

std::vector<BarRow> bar_rows(const Chart& chart, const Viewpoint& viewpoint) {
  constexpr double gap = 0.4;
  std::vector<bool> is_hidden;
  is_hidden.reserve(chart.series.size());
  for (const std::string& name : chart.series) {
    is_hidden.push_back(viewpoint.hidden.contains(name));
  }
  std::vector<BarRow> rows;
  bool has_several = false;
  for (const BarGroup& group : chart.groups) {
    for (const Bar& bar : group.bars) {
      if (!bar.parts.empty() || bar.series >= is_hidden.size() || !is_hidden[bar.series]) {
        has_several = has_several || (!rows.empty() && rows.back().group == &group);
        rows.push_back({&group, &bar, 0});
      }
    }
  }
  for (std::size_t i = 1; i < rows.size(); ++i) {
    const bool has_gap = has_several && rows[i].group != rows[i - 1].group;
    rows[i].top = rows[i - 1].top + 1 + (has_gap ? gap : 0);
  }
  return rows;
}

double height_of(std::span<const BarRow> rows) {
  return rows.empty() ? 1 : rows.back().top + 1 - rows.front().top;
}

std::vector<std::span<const BarRow>> paginate(std::span<const BarRow> rows, double height) {
  std::vector<std::span<const BarRow>> pages;
  while (!rows.empty()) {
    std::size_t fitting = 1;
    while (fitting < rows.size() && height_of(rows.first(fitting + 1)) <= height) {
      ++fitting;
    }
    std::size_t whole = fitting;
    while (whole > 0 && whole < rows.size() && rows[whole].group == rows[whole - 1].group) {
      --whole;
    }
    pages.push_back(rows.first(whole > 0 ? whole : fitting));
    rows = rows.subspan(pages.back().size());
  }
  return pages;
}

std::optional<double> depth_of(const Chart& chart, const Viewpoint& viewpoint,
                               std::size_t position) {
  const std::vector<BarRow> rows = bar_rows(chart, viewpoint);
  const auto row =
      std::ranges::find_if(rows, [&](const BarRow& own) { return own.bar->position == position; });
  return row == rows.end() ? std::nullopt : std::optional((row->top + 0.5) / height_of(rows));
}

}  // namespace opscope
