#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/units.h"
#include "engine/render/drawing/canvas.h"
#include "engine/render/drawing/text_width.h"

namespace opscope {
namespace {

/// Five stops of viridis, which gets lighter all the way.
Colour heat_colour(double share) {
  constexpr std::array<Colour, 5> stops{0x440154, 0x3B528B, 0x21918C, 0x5EC962, 0xFDE725};
  const double along = std::clamp(share, 0.0, 1.0) * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(along), stops.size() - 2);
  return blend(stops[below], stops[below + 1], along - static_cast<double>(below));
}

Ticks ticks_at_cells(const std::vector<std::string>& names) {
  Ticks ticks;
  for (double middle = 0.5; const std::string& name : names) {
    ticks[middle++] = name;
  }
  return ticks;
}

Scale heat_scale(const Chart& chart) {
  Scale heat{INFINITY, 0};
  for (const Tile& tile : chart.tiles) {
    heat.low = std::min(heat.low, tile.value.value_or(INFINITY));
    heat.high = std::max(heat.high, tile.value.value_or(0));
  }
  return heat.high > heat.low ? heat : Scale{0, heat.high > 0 ? heat.high : 1};
}

void add_colour_key(Canvas& canvas, const Scale& heat) {
  constexpr int steps = 40;
  const Box& plot = canvas.scene.plot;
  const double font = canvas.sheet.font;
  const double left = plot.right + font;
  for (int step = 0; step < steps; ++step) {
    const double bottom = plot.bottom - plot.height() * step / steps;
    canvas.scene.frame.emplace_back(
        Patch{{left, std::floor(bottom - plot.height() / steps), left + font, bottom},
              heat_colour((step + 0.5) / steps)});
  }
  for (const double share : {0.0, 0.5, 1.0}) {
    const double y = std::lerp(plot.bottom - font / 2, plot.top + font / 2, share);
    canvas.scene.frame.emplace_back(
        canvas.text({left + 1.4 * font, y}, format_number(heat.value_at(share)), {}));
  }
  Text unit = canvas.text({canvas.room.right - font / 2, plot.centre().y}, canvas.chart.axis,
                          Text::Anchor::middle, 0.7);
  unit.degrees = -90;
  canvas.scene.frame.emplace_back(std::move(unit));
}

void add_tile(Canvas& canvas, const Tile& tile, const Box& box, const Scale& heat) {
  Scene& scene = canvas.scene;
  const double font = canvas.sheet.font;
  const double share = heat.share_of(tile.value.value_or(0));
  const double gap = std::min(box.width(), box.height()) > 8 ? 1 : 0;
  const bool is_selected = tile.position == canvas.viewpoint.selected;
  if (is_selected) {
    scene.data.emplace_back(Patch{box, alarm_colour});
  }
  const double inset = is_selected ? std::min(3.0, box.height() / 2) : 0;
  scene.data.emplace_back(Patch{{box.left + inset, box.top + std::max(gap, inset),
                                 box.right - std::max(gap, inset), box.bottom - inset},
                                tile.value ? heat_colour(share) : canvas.shade(0.1)});
  if (box.height() > 1.1 * font && text_width(tile.text, font) + 4 < box.width()) {
    Text text = canvas.text(box.centre(), tile.text, Text::Anchor::middle);
    if (tile.value) {
      text.colour = share > 0.55 ? 0x000000 : 0xFFFFFF;
    }
    scene.data.emplace_back(std::move(text));
  }
  if (scene.plot.contains(box.centre())) {
    scene.targets.push_back({box, tile.position, tile.text});
  }
}

}  // namespace

void draw_heat_map(Canvas& canvas) {
  const Chart& chart = canvas.chart;
  const Scale heat = heat_scale(chart);
  const Ticks rows = ticks_at_cells(chart.row_names);
  const double font = canvas.sheet.font;
  const double key_width = 4.2 * font + std::max(text_width(format_number(heat.low), font),
                                                 text_width(format_number(heat.high), font));
  Box& plot = canvas.scene.plot = canvas.room;
  plot = {plot.left + canvas.axis_width(rows), plot.top, plot.right - key_width,
          plot.bottom - canvas.axis_height()};
  canvas.scene.clip = plot;
  const Zoom& zoom = canvas.viewpoint.zoom;
  const Scale x =
      Scale{0, static_cast<double>(chart.column_names.size()), false, plot.left, plot.right}.part(
          zoom.x, zoom.x + zoom.size);
  const Scale y =
      Scale{0, static_cast<double>(chart.row_names.size()), false, plot.bottom, plot.top}.part(
          zoom.y, zoom.y + zoom.size);
  canvas.add_left_axis(y, rows, chart.y_axis, false);
  canvas.add_bottom_axis(x, ticks_at_cells(chart.column_names), chart.x_axis, false);
  add_colour_key(canvas, heat);
  for (const Tile& tile : chart.tiles) {
    const auto column = static_cast<double>(tile.column);
    const auto row = static_cast<double>(tile.row);
    if (const Box box{x(column), y(row + 1), x(column + 1), y(row)}; box.overlaps(plot)) {
      add_tile(canvas, tile, box, heat);
    }
  }
}

}  // namespace opscope
