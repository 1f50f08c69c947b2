#include "engine/render/drawing/canvas.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <ranges>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/render/drawing/text_width.h"

namespace opscope {
namespace {

constexpr double line_height = 1.35;  ///< In sizes of the font, like the other lengths here.

/// Rising, falling, upright, or rising and falling.
std::vector<std::vector<Pixel>> stripes(const Box& box, std::size_t pattern) {
  const std::vector<std::vector<double>> slants{{1}, {-1}, {0}, {1, -1}};
  const std::size_t round = (pattern - 1) / slants.size();
  const double spacing = 7 + 5 * static_cast<double>(round);
  std::vector<std::vector<Pixel>> lines;
  for (const double slant : slants[(pattern - 1) % slants.size()]) {
    const double run = slant * box.height();
    const auto count = static_cast<int>((box.width() + std::abs(run)) / spacing);
    for (int i = 1; i <= count; ++i) {
      const double start = box.left - std::max(run, 0.0) + i * spacing;
      const auto end_at = [&](double x, double y) {
        const double inside = std::clamp(x, box.left, box.right);
        return Pixel{inside, y - slant * (inside - x)};
      };
      lines.push_back({end_at(start, box.bottom), end_at(start + run, box.top)});
    }
  }
  return lines;
}

/// For a series that comes after `earlier` others of its colour. On a dark sheet none is darker.
Colour varied(Colour colour, int earlier, const Sheet& sheet) {
  const auto green_of = [](Colour whole) { return whole & 0x00FF00U; };
  if (green_of(sheet.background) < green_of(sheet.ink)) {
    return blend(colour, 0xFFFFFF, 1 - std::pow(0.68, earlier));
  }
  return blend(colour, earlier % 2 == 1 ? 0x000000 : 0xFFFFFF,
               std::min(0.35 * std::ceil(earlier / 2.0), 0.6));
}

/// Series that share their marker must differ in colour.
std::vector<SeriesStyle> styles_of(const Chart& chart, const Sheet& sheet) {
  std::vector<SeriesStyle> styles = styles_for(chart.series);
  std::map<std::pair<Colour, std::size_t>, int> uses;
  for (std::size_t i = 0; i < std::min(chart.lines.size(), styles.size()); ++i) {
    styles[i].colour = chart.lines[i].is_faint ? 0xAAAAAA : styles[i].colour;
    if (const std::optional<std::size_t> marker = chart.lines[i].marker) {
      const int earlier = uses[{styles[i].colour, *marker}]++;
      styles[i].marker = *marker;
      styles[i].colour = varied(styles[i].colour, earlier, sheet);
    }
  }
  return styles;
}

}  // namespace

Canvas::Canvas(const Chart& drawn, const Sheet& paper, const Viewpoint& view)
    : chart(drawn),
      sheet(paper),
      viewpoint(view),
      styles(styles_of(drawn, paper)),
      scene{.whole = {0, 0, paper.width, paper.height}, .background = paper.background} {
  const double margin = (sheet.is_screen ? 0.7 : 1.4) * sheet.font;
  room = {margin, 0.6 * margin, sheet.width - margin, sheet.height - 0.5 * margin};
  add_heading();
  add_legend();
  add_footnote(chart.caption, sheet.is_screen ? 1 : 2);
  add_footnotes_of_marks();
  room.top += 0.4 * sheet.font;
}

Colour Canvas::shade(double share) const {
  return blend(sheet.background, sheet.ink, share);
}

Text Canvas::text(Pixel place, std::string words, Text::Anchor anchor, double strength) const {
  return {place, printable(std::move(words)), anchor, shade(strength), sheet.font};
}

bool Canvas::is_hidden(std::size_t series) const {
  return series < chart.series.size() && viewpoint.hidden.contains(chart.series[series]);
}

void Canvas::add_heading_lines(const std::string& words, double size, bool is_bold,
                               double strength) {
  for (const std::string& line : wrapped(words, room.width(), size, is_bold, 3)) {
    Text heading = text({room.left, room.top + line_height * size / 2}, line, {}, strength);
    heading.size = size;
    heading.is_bold = is_bold;
    scene.frame.emplace_back(std::move(heading));
    room.top += line_height * size;
  }
}

void Canvas::add_heading() {
  constexpr double faint = 0.7;
  if (!sheet.is_screen) {
    const bool has_finding = !chart.finding.empty();
    std::string heading = has_finding ? chart.finding : chart.title;
    heading.resize(heading.size() - (heading.ends_with('.') ? 1 : 0));
    std::vector<std::string> notes{has_finding ? chart.title : "",
                                   viewpoint.is_zoomed() ? "Only a part is shown" : "",
                                   chart.subtitle};
    std::erase(notes, "");
    add_heading_lines(heading, 1.35 * sheet.font, true, 1);
    add_heading_lines(chart.remark, 1.05 * sheet.font, false, 1);
    add_heading_lines(join(notes, ". "), sheet.font, false, faint);
    return;
  }
  const double after_title = room.left + text_width(chart.title, sheet.font, true) + sheet.font;
  const Pixel beside{after_title, room.top + line_height * sheet.font / 2};
  add_heading_lines(chart.title, sheet.font, true, 1);
  if (after_title + text_width(chart.subtitle, sheet.font) <= room.right) {
    scene.frame.emplace_back(text(beside, chart.subtitle, {}, faint));
  } else {
    add_heading_lines(chart.subtitle, sheet.font, false, faint);
  }
}

void Canvas::add_legend() {
  const std::size_t named = chart.series.size() - chart.guides();
  if (named < 2) {
    return;
  }
  const double height = 1.5 * sheet.font;
  const double last_top = room.top + std::max(room.height() / 5 - height, 0.0);
  const double room_for_rest = text_width("and 00000 more", sheet.font);
  Box box{room.left, room.top, room.left, room.top + height};
  for (std::size_t series = 0; series < named; ++series) {
    if (is_hidden(series) && !sheet.is_screen) {
      continue;
    }
    const std::string name = elided(chart.series[series], room.width() / 2, sheet.font);
    const double width = text_width(name, sheet.font) + 2.6 * sheet.font;
    const bool is_last_row = box.bottom > last_top;
    if (box.right + width > room.right - (is_last_row && series + 1 < named ? room_for_rest : 0)) {
      if (is_last_row) {
        scene.frame.emplace_back(
            text({box.right, box.centre().y}, fmt::format("and {} more", named - series), {}, 0.7));
        break;
      }
      box = {room.left, box.bottom, room.left, box.bottom + height};
    }
    box = {box.right, box.top, box.right + width, box.bottom};
    add_legend_entry(series, name, box);
  }
  room.top = box.bottom;
}

void Canvas::add_legend_entry(std::size_t series, const std::string& name, const Box& box) {
  const double y = box.centre().y;
  const double half = 0.45 * sheet.font;
  const Box swatch{box.left, y - half, box.left + 2.6 * half, y + half};
  if (is_hidden(series)) {
    scene.frame.emplace_back(Patch{swatch, shade(0.12)});
  } else if (chart.kind == Chart::Kind::lines) {
    scene.frame.emplace_back(markers({swatch.centre()}, series, half));
  } else {
    fill(scene.frame, swatch, series);
  }
  scene.frame.emplace_back(text({swatch.right + half, y}, name, {}, is_hidden(series) ? 0.4 : 1));
  if (sheet.is_screen) {
    scene.targets.push_back({.box = box,
                             .text = is_hidden(series) ? "Click to show it" : "Click to hide it",
                             .series = chart.series[series]});
  }
}

void Canvas::add_footnote(const std::string& words, std::size_t most_lines) {
  const double size = 0.9 * sheet.font;
  const std::vector<std::string> lines = wrapped(words, room.width(), size, false, most_lines);
  for (const std::string& line : std::views::reverse(lines)) {
    Text note = text({room.left, room.bottom - line_height * size / 2}, line, {}, 0.7);
    note.size = size;
    scene.frame.emplace_back(std::move(note));
    room.bottom -= line_height * size;
  }
}

/// Marks with one text share a number. The rest of many are left to the tooltips.
void Canvas::add_footnotes_of_marks() {
  const auto most = static_cast<std::size_t>(std::max(room.height() / sheet.font / 8, 1.0));
  for (const Mark& mark : std::views::reverse(chart.marks)) {
    if (footnotes.size() < most) {
      add_once(footnotes, mark.text);
    }
  }
  std::ranges::reverse(footnotes);
  for (std::size_t number = footnotes.size(); number > 0; --number) {
    add_footnote(fmt::format("[{}] {}", number, footnotes[number - 1]), 2);
  }
  room.top += chart.marks.empty() ? 0 : 1.2 * sheet.font;
}

Ticks ticks_that_fit(const Ticks& ticks, const Scale& scale, double font, bool is_upright) {
  Ticks fitting;
  const double slack = 0.5 / std::abs(scale.to - scale.from);
  double free_from = -HUGE_VAL;
  for (auto tick = ticks.lower_bound(scale.value_at(-slack));
       tick != ticks.end() && tick->first <= scale.value_at(1 + slack); ++tick) {
    const double along = std::abs(scale(tick->first) - scale.from);
    double half = is_upright ? (line_height - 1) * font / 2 : 0;
    for (const std::string& line :
         is_upright || along < free_from ? std::vector<std::string>() : split(tick->second, '\n')) {
      half = std::max(half, text_width(line, font) / 2);
    }
    if (along - half >= free_from) {
      fitting.insert(*tick);
      free_from = along + half + font;
    }
  }
  return fitting;
}

double Canvas::axis_height(std::size_t tick_lines) const {
  return (static_cast<double>(tick_lines + 1) * line_height + 0.3) * sheet.font;
}

void Canvas::add_bottom_axis(const Scale& x, const Ticks& ticks, const std::string& title,
                             bool has_grid) {
  const Box& plot = scene.plot;
  const double step = line_height * sheet.font;
  Path grid{.colour = shade(0.12)};
  double lowest = plot.bottom + step;
  for (const auto& [value, words] : ticks_that_fit(ticks, x, sheet.font, false)) {
    const double at = x(value);
    const std::vector<std::string> lines = split(words, '\n');
    if (std::ranges::all_of(lines, [&](const std::string& line) {
          return text_width(line, sheet.font) / 2 <= std::min(at, sheet.width - at);
        })) {
      grid.strokes.push_back({{at, has_grid ? plot.top : plot.bottom - 1}, {at, plot.bottom + 3}});
      for (double y = plot.bottom + 0.7 * step; const std::string& line : lines) {
        scene.frame.emplace_back(text({at, y}, line, Text::Anchor::middle));
        lowest = std::max(lowest, y + 0.3 * step);
        y += step;
      }
    }
  }
  scene.frame.emplace_back(std::move(grid));
  scene.frame.emplace_back(
      Path{{{{plot.left, plot.bottom}, {plot.right, plot.bottom}}}, shade(0.45)});
  const std::string fitted = elided(title, room.width(), sheet.font);
  const double half = text_width(fitted, sheet.font) / 2;
  scene.frame.emplace_back(
      text({std::min(plot.centre().x, room.right - half), lowest + 0.65 * step}, fitted,
           Text::Anchor::middle, 0.7));
}

double Canvas::axis_width(const Ticks& ticks) const {
  double widest = 0;
  for (const auto& [value, words] : ticks) {
    widest = std::max(widest, text_width(words, sheet.font));
  }
  return widest + 2.2 * sheet.font;
}

void Canvas::add_left_axis(const Scale& y, const Ticks& ticks, const std::string& title,
                           bool has_grid) {
  const Box& plot = scene.plot;
  Path grid{.colour = shade(0.12)};
  for (const auto& [value, words] : ticks_that_fit(ticks, y, sheet.font, true)) {
    const double at = y(value);
    grid.strokes.push_back({{plot.left - 3, at}, {has_grid ? plot.right : plot.left, at}});
    scene.frame.emplace_back(text({plot.left - 0.5 * sheet.font, at}, words, Text::Anchor::end));
  }
  scene.frame.emplace_back(std::move(grid));
  scene.frame.emplace_back(Path{{{{plot.left, plot.top}, {plot.left, plot.bottom}}}, shade(0.45)});
  // It may reach down beside the bottom axis.
  const std::string fitted = elided(title, room.height(), sheet.font);
  const double half = text_width(fitted, sheet.font) / 2;
  Text label = text({room.left + sheet.font / 2, std::max(plot.centre().y, room.top + half)},
                    fitted, Text::Anchor::middle, 0.7);
  label.degrees = -90;
  scene.frame.emplace_back(std::move(label));
}

void Canvas::fill(std::vector<Figure>& layer, const Box& box, std::size_t series) const {
  layer.emplace_back(Patch{box, styles[series].colour});
  if (styles[series].pattern > 0) {
    layer.emplace_back(Path{stripes(box, styles[series].pattern), sheet.background, 1.6});
  }
}

Path Canvas::markers(const std::vector<Pixel>& places, std::size_t series, double radius,
                     bool is_hollow) const {
  struct Polygon {
    int corners;
    double turn;  ///< Of its first corner, from the top.
    double reach;
    double waist = 1;  ///< How far out every second corner lies.
  };
  // A circle, a square, a diamond, triangles and stars, of about one area.
  constexpr auto polygons = std::to_array<Polygon>({{20, 0, 1},
                                                    {4, 0.125, 1.25},
                                                    {4, 0, 1.25},
                                                    {3, 0, 1.4},
                                                    {3, 0.5, 1.4},
                                                    {10, 0, 1.5, 0.45},
                                                    {8, 0, 1.6, 0.35},
                                                    {8, 0.125, 1.6, 0.35},
                                                    {3, 0.25, 1.4},
                                                    {3, 0.75, 1.4},
                                                    {6, 0, 1.7, 0.3},
                                                    {5, 0, 1.15},
                                                    {12, 0, 1.45, 0.5}});
  const auto [corners, turn, reach, waist] = polygons[styles[series].marker % polygons.size()];
  Path path{.colour = styles[series].colour,
            .width = is_hollow ? 1.3 : 0,
            .fill_opacity = is_hollow ? 0 : 0.85};
  for (const Pixel& place : places) {
    std::vector<Pixel>& outline = path.strokes.emplace_back();
    for (int corner = 0; corner < corners + (is_hollow ? 1 : 0); ++corner) {
      const double angle = 2 * std::numbers::pi * (turn + 1.0 * corner / corners);
      const double out = reach * radius * (corner % 2 == 1 ? waist : 1);
      outline.push_back({place.x + out * std::sin(angle), place.y - out * std::cos(angle)});
    }
  }
  return path;
}

Scene lay_out(const Chart& chart, const Sheet& sheet, const Viewpoint& viewpoint) {
  Canvas canvas(chart, sheet, viewpoint);
  if (chart.kind == Chart::Kind::lines) {
    draw_lines(canvas);
  } else if (chart.kind == Chart::Kind::heat_map) {
    draw_heat_map(canvas);
  } else if (!chart.groups.empty()) {
    draw_bars(canvas);
  }
  return std::move(canvas.scene);
}

}  // namespace opscope
