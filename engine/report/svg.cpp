#include "engine/report/svg.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/report/captions.h"
#include "engine/report/palette.h"

namespace opscope {
namespace {

constexpr double sheet_width = 960;
constexpr double letter_width = 6.8;  ///< On average, at 12 px.
constexpr double row_height = 19;
constexpr double axis_height = 56;

std::string colour_of(std::size_t series) {
  return fmt::format("#{:06X}", series_colours[series % series_colours.size()]);
}

double width_of_text(std::string_view text) {
  return letter_width * static_cast<double>(text.size());
}

/// From values to pixels along one axis.
struct Scale {
  double low = INFINITY;
  double high = -INFINITY;
  bool logarithmic = false;
  double from = 0;
  double to = 1;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  void widen() {
    if (!(high > low)) {
      high = std::isfinite(low) && low > 0 ? 2 * low : 1;
      low = logarithmic ? high / 4 : 0;
    }
    const double room = logarithmic ? std::pow(high / low, 0.04) : 0.04 * (high - low);
    high = logarithmic ? high * room : high + room;
    low = logarithmic ? low / room : low - (low == 0 ? 0 : room);
  }

  double operator()(double value) const {
    value = std::clamp(value, low, high);
    return std::lerp(
        from, to,
        logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low));
  }

  /// At round numbers.
  std::map<double, std::string> ticks() const {
    std::map<double, std::string> found;
    const double decade =
        std::pow(10, std::floor(std::log10(logarithmic ? low : (high - low) / 2)));
    const double step = (high - low) / decade > 8 ? 2 * decade : decade;
    const double first = logarithmic ? decade : std::ceil(low / step) * step;
    for (int i = 0; i < 20; ++i) {
      const double value = logarithmic ? first * std::pow(10, i) : first + i * step;
      if (value >= low && value <= high) {
        found[value] = fmt::format("{:.6g}", value);
      }
    }
    return found;
  }
};

std::string svg_text(double x, double y, std::string_view anchor, std::string_view text,
                     std::string_view more = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" {}>{}</text>)", x, y + 4,
                     anchor, more, escape_markup(text));
}

std::string svg_line(double x1, double y1, double x2, double y2, std::string_view kind) {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", kind, x1, y1, x2,
                     y2);
}

/// Grid lines up to the top, with as many labels as fit.
std::string bottom_axis(const Scale& x, double y, const std::map<double, std::string>& ticks,
                        const std::string& title) {
  std::string svg;
  double free_from = 0;
  for (const auto& [value, text] : ticks) {
    if (const double half = width_of_text(text) / 2 + 6; x(value) - half >= free_from) {
      svg +=
          svg_line(x(value), 0, x(value), y, "grid") + svg_text(x(value), y + 12, "middle", text);
      free_from = x(value) + half;
    }
  }
  return svg + svg_text((x.from + x.to) / 2, y + 34, "middle", title);
}

std::string svg_sheet(double height, const std::string& content) {
  return fmt::format(R"(<svg viewBox="0 0 {} {:.0f}" role="img">{}</svg>)", sheet_width,
                     height + axis_height, content);
}

std::string bar_svg(const Bar& bar, const Scale& x, double y) {
  const auto box = [&](double from, double to, std::size_t series) {
    return fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{}" {}="{}"/>)",
                       x(from), y + 2, x(to) - x(from), row_height - 4,
                       bar.disturbed ? R"(fill="none" stroke-dasharray="4 2" stroke)" : "fill",
                       colour_of(series));
  };
  std::string svg = bar.parts.empty() ? box(0, bar.value.value_or(0), bar.series) : "";
  double start = 0;
  for (std::size_t series = 0; series < bar.parts.size(); start += bar.parts[series++]) {
    svg += box(start, start + bar.parts[series], series);
  }
  return svg;
}

std::string bars_svg(const Chart& chart) {
  Scale x{.low = 0, .high = chart.baseline.value_or(0)};
  double text_width = 0;
  for (const BarGroup& group : chart.groups) {
    x.from = std::max(x.from, width_of_text(group.label) + 12);
    for (const Bar& bar : group.bars) {
      x.include(std::min(bar.high, 1.5 * bar.value.value_or(0)));
      text_width = std::max(text_width, width_of_text(bar.text) + 12);
    }
  }
  x.widen();
  x.from = std::min(x.from, sheet_width * 0.4);
  x.to = sheet_width - std::min(text_width, sheet_width * 0.3);
  std::string svg;
  std::string texts;  // These go on top.
  double y = 4;
  for (const BarGroup& group : chart.groups) {
    svg += svg_text(x.from - 6, y + row_height * static_cast<double>(group.bars.size()) / 2, "end",
                    group.label);
    for (const Bar& bar : group.bars) {
      const double middle = y + row_height / 2;
      svg += bar_svg(bar, x, y);
      svg += svg_line(x(bar.low), middle, x(bar.high), middle, "interval");
      texts += svg_text(x(bar.high) + 5, middle, "start", bar.text,
                        bar.alarms ? R"(class="alarm")" : "") +
               '\n';
      y += row_height;
    }
    y += group.bars.size() > 1 ? 8 : 0;
  }
  if (chart.baseline) {
    svg += svg_line(x(*chart.baseline), 0, x(*chart.baseline), y, "guide");
  }
  return svg_sheet(y, bottom_axis(x, y, x.ticks(), chart.axis) + svg + texts);
}

std::string line_svg(const Chart& chart, std::size_t series, const Scale& x, const Scale& y) {
  const Line& line = chart.lines[series];
  std::string path;
  std::string dots;
  double last_x = 0;
  for (const Point& point : line.points) {
    if (line.style == Line::Style::area && !path.empty()) {
      path += fmt::format("H{:.1f}V{:.1f}", x((last_x + point.x) / 2), y(point.y));
    } else {
      path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x(point.x), y(point.y));
    }
    last_x = point.x;
    dots += point.high > point.low
                ? svg_line(x(point.x), y(point.low), x(point.x), y(point.high), "interval")
                : "";
    dots +=
        fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="4" fill="{}"><title>{}</title></circle>)",
                    x(point.x), y(point.y), colour_of(series), escape_markup(point.text));
  }
  if (line.style == Line::Style::guide) {
    return fmt::format(R"(<path class="guide" d="{}"/>)", path);
  }
  const std::string joined =
      fmt::format(R"(<path d="{0}" stroke="{1}" stroke-width="2" fill="{1}" fill-opacity="{2}"/>)",
                  path, colour_of(series), line.style == Line::Style::area ? 0.3 : 0);
  return (line.style == Line::Style::dots ? "" : joined) +
         (line.style == Line::Style::area ? "" : dots);
}

std::string captions_svg(const Chart& chart, const Scale& x, const Scale& y) {
  const auto pixel = [&](const Point& point) { return Pixel{x(point.x), y(point.y)}; };
  const CaptionSpace space{{x.from, 0}, {x.to, y.from}, 16};
  std::string svg;
  for (std::size_t series = chart.lines.size() - chart.guides();
       const auto& [centre, degrees] : place_captions(chart, space, pixel, width_of_text)) {
    svg += svg_text(centre.x, centre.y, "middle", chart.series[series++],
                    fmt::format(R"svg(transform="rotate({:.1f} {:.1f} {:.1f})")svg", degrees,
                                centre.x, centre.y));
  }
  return svg;
}

std::string lines_svg(const Chart& chart) {
  constexpr double height = 400;
  Scale x{.logarithmic = chart.log_x, .from = 70, .to = sheet_width - 10};
  Scale y{.low = chart.log_values ? INFINITY : 0,
          .logarithmic = chart.log_values,
          .from = height,
          .to = 14};
  for (const Line& line : chart.lines) {
    for (const Point& point : line.points) {
      x.include(point.x);
      y.include(point.y);
      y.include(std::clamp(point.high, point.y, 1.5 * point.y));
    }
  }
  x.widen();
  y.widen();
  std::string svg =
      bottom_axis(x, height, chart.x_ticks.empty() ? x.ticks() : chart.x_ticks, chart.x_axis);
  svg += svg_text(-height / 2, 8, "middle", chart.axis, R"svg(transform="rotate(-90)")svg");
  for (const auto& [value, text] : y.ticks()) {
    svg += svg_line(x.from, y(value), x.to, y(value), "grid") +
           svg_text(x.from - 6, y(value), "end", text);
  }
  for (const Mark& mark : chart.marks) {
    svg +=
        svg_line(x(mark.x), 0, x(mark.x), height, "guide") +
        svg_text(4 - height, x(mark.x) + 8, "start", mark.text, R"svg(transform="rotate(-90)")svg");
  }
  for (std::size_t series = 0; series < chart.lines.size(); ++series) {
    svg += line_svg(chart, series, x, y) + '\n';
  }
  return svg_sheet(height, svg + captions_svg(chart, x, y));
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : printable_lines(text)) {
    const bool is_special = std::string_view("&<>\"'").find(letter) != std::string_view::npos;
    escaped += is_special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return escaped;
}

std::string chart_figure(const Chart& chart) {
  std::string legend;
  const std::size_t named = chart.series.size() - chart.guides();
  for (std::size_t series = 0; named > 1 && series < named; ++series) {
    legend += fmt::format(R"(<span><i style="background:{}"></i>{}</span>)", colour_of(series),
                          escape_markup(chart.series[series]));
  }
  return fmt::format("<figure><figcaption><b>{}</b><br>{}<div>{}</div></figcaption>\n{}</figure>\n",
                     escape_markup(chart.title), escape_markup(chart.subtitle), legend,
                     chart.x_axis.empty() ? bars_svg(chart) : lines_svg(chart));
}

}  // namespace opscope
