#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/units.h"
#include "engine/render/drawing/plane.h"
#include "engine/render/drawing/text_width.h"

namespace opscope {
namespace {

/// The part of it that is in view.
Box box_of(const Tile& tile, const Ranges& axes) {
  const auto column = static_cast<double>(tile.column);
  const auto row = static_cast<double>(tile.row);
  return {axes.x.clamped(column), axes.y.clamped(row + 1), axes.x.clamped(column + 1),
          axes.y.clamped(row)};
}

}  // namespace

// Five stops of viridis, which gets lighter all the way.
Colour heat_colour(double share) {
  constexpr std::array<Colour, 5> stops{0x440154, 0x3B528B, 0x21918C, 0x5EC962, 0xFDE725};
  const double along = std::clamp(share, 0.0, 1.0) * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(along), stops.size() - 2);
  return blend(stops[below], stops[below + 1], along - static_cast<double>(below));
}

Scale heat_scale(const Chart& chart) {
  Scale heat{INFINITY, 0};
  for (const Tile& tile : chart.tiles) {
    heat.low = std::min(heat.low, tile.value.value_or(INFINITY));
    heat.high = std::max(heat.high, tile.value.value_or(0));
  }
  return heat.high > heat.low ? heat : Scale{0, heat.high > 0 ? heat.high : 1};
}

void add_colour_key(Canvas& canvas) {
  constexpr int steps = 40;
  const Scale heat = heat_scale(canvas.chart);
  const double font = canvas.sheet.font;
  Box key = canvas.room;
  canvas.room.right -= 4.2 * font + std::max(text_width(format_number(heat.low), font),
                                             text_width(format_number(heat.high), font));
  key.left = canvas.room.right + font;
  key.bottom -= canvas.axis_height();
  for (int step = 0; step < steps; ++step) {
    const double bottom = key.bottom - key.height() * step / steps;
    canvas.scene.frame.emplace_back(
        Patch{{key.left, std::floor(bottom - key.height() / steps), key.left + font, bottom},
              heat_colour((step + 0.5) / steps)});
  }
  for (const double share : {0.0, 0.5, 1.0}) {
    const double y = std::lerp(key.bottom - font / 2, key.top + font / 2, share);
    canvas.scene.frame.emplace_back(
        canvas.text({key.left + 1.4 * font, y}, format_number(heat.value_at(share)), {}));
  }
  Text unit = canvas.text({key.right - font / 2, key.centre().y}, canvas.chart.axis,
                          Text::Anchor::middle, 0.7);
  unit.degrees = -90;
  canvas.scene.frame.emplace_back(std::move(unit));
}

void annotate_tiles(Canvas& canvas, const Ranges& axes) {
  const Scale heat = heat_scale(canvas.chart);
  const double font = canvas.sheet.font;
  for (const Tile& tile : canvas.chart.tiles) {
    const Box box = box_of(tile, axes);
    if (box.width() <= 0 || box.height() <= 0) {
      continue;
    }
    const bool is_small = std::min(box.width(), box.height()) < 10;
    if (canvas.viewpoint.has_selected(tile.position) && is_small) {
      canvas.scene.data.emplace_back(Patch{box, alarm_colour});
    } else if (canvas.viewpoint.has_selected(tile.position)) {
      canvas.scene.data.emplace_back(Path{{box.grown(-1.5).outline()}, alarm_colour, 3});
    }
    if (box.height() > 1.1 * font && text_width(tile.text, font) + 4 < box.width()) {
      Text text = canvas.text(box.centre(), tile.text, Text::Anchor::middle);
      if (tile.value) {
        text.colour = heat.share_of(*tile.value) > 0.55 ? 0x000000 : 0xFFFFFF;
      }
      canvas.scene.data.emplace_back(std::move(text));
    }
  }
}

void draw_heat_map(Canvas& canvas) {
  const Chart& chart = canvas.chart;
  const double font = canvas.sheet.font;
  add_colour_key(canvas);
  auto [x, y] = ranges_in_view(chart, canvas.viewpoint);
  Box& plot = canvas.scene.plot = canvas.room;
  plot.bottom -= canvas.axis_height();
  std::tie(y.from, y.to) = std::pair(plot.bottom, plot.top);
  const Ticks rows = left_ticks(chart, y, font);
  plot.left += canvas.axis_width(rows);
  std::tie(x.from, x.to) = std::pair(plot.left, plot.right);
  canvas.scene.clip = plot;
  canvas.add_left_axis(y, rows, chart.y_axis, false);
  canvas.add_bottom_axis(x, bottom_ticks(chart, x, font), chart.x_axis, false);
  const Scale heat = heat_scale(chart);
  for (const Tile& tile : chart.tiles) {
    if (const Box box = box_of(tile, {x, y}); box.width() > 0 && box.height() > 0) {
      const double gap = std::min(box.width(), box.height()) > 8 ? 1 : 0;
      canvas.scene.data.emplace_back(
          Patch{{box.left, box.top + gap, box.right - gap, box.bottom},
                tile.value ? heat_colour(heat.share_of(*tile.value)) : canvas.shade(0.1)});
      canvas.scene.targets.push_back({box, tile.position, tile.text});
    }
  }
  annotate_tiles(canvas, {x, y});
}

}  // namespace opscope
