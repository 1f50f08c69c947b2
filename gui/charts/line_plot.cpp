#include "gui/charts/line_plot.h"

#include <limits>

#include "engine/report/captions.h"
#include "gui/text.h"

namespace opscope::gui {
namespace {

constexpr int reach = 12;  ///< Of the pointer, in pixels.

struct Extent {
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  /// With some room at both ends.
  QCPRange padded(bool logarithmic) const {
    if (low > high) {
      return {1, 2};
    }
    const double room = logarithmic ? std::max(std::pow(high / low, 0.05), 1.1)
                                    : 0.05 * (high > low ? high - low : std::max(high, 1.0));
    return logarithmic ? QCPRange(low / room, high * room) : QCPRange(low - room, high + room);
  }
};

}  // namespace

QCPAbstractPlottable* LinePlot::add_series(std::size_t series, const Theme& theme) {
  constexpr std::array shapes{QCPScatterStyle::ssCircle, QCPScatterStyle::ssSquare,
                              QCPScatterStyle::ssDiamond, QCPScatterStyle::ssTriangle,
                              QCPScatterStyle::ssTriangleInverted};
  const Line& line = chart().lines[series];
  const bool is_guide = line.style == Line::Style::guide;
  QColor colour = is_guide ? theme.shade(0.6) : series_brush(series).color();
  QCPGraph* const graph = addGraph();
  // A pen wider than one pixel takes seconds on a long line.
  const bool is_long = line.points.size() > 100;
  graph->setPen(QPen(colour, is_long || is_guide ? 1 : 2, is_guide ? Qt::DashLine : Qt::SolidLine));
  if (line.style == Line::Style::area) {
    graph->setLineStyle(QCPGraph::lsStepCenter);
    colour.setAlpha(90);
    graph->setBrush(colour);
  } else if (!is_guide) {
    graph->setLineStyle(line.style == Line::Style::dots ? QCPGraph::lsNone : QCPGraph::lsLine);
    graph->setScatterStyle({shapes[series % shapes.size()], colour, colour, is_long ? 3.0 : 7.0});
  }
  return graph;
}

void LinePlot::arrange_data(const Theme& theme, int /*offset*/,
                            std::optional<std::size_t> selected) {
  xAxis->setLabel(to_qt(chart().x_axis));
  yAxis->setLabel(to_qt(chart().axis));
  fit_axes();
  update_layout();
  label_x_axis();
  update_layout();
  for (std::size_t series = 0; series < chart().lines.size(); ++series) {
    add_points(series, theme, selected);
  }
  name_guides(theme);
  add_marks(theme);
}

/// A wild interval runs off the edge rather than flattening the lines.
void LinePlot::fit_axes() {
  Extent across;
  Extent up;
  for (const Line& line : chart().lines) {
    for (const Point& point : line.points) {
      across.include(point.x);
      if (point.y > 0) {
        up.include(point.y);
        up.include(std::clamp(point.high, point.y, 1.5 * point.y));
      }
    }
  }
  for (const auto& [x, text] : chart().x_ticks) {
    across.include(x);
  }
  show_range(*xAxis, across.padded(chart().log_x), chart().log_x);
  if (chart().guides() > 0 && up.high > 0) {
    up.include(up.high * std::pow(up.high / up.low, 0.08));  // For the top one's caption.
  }
  show_range(*yAxis,
             chart().log_values ? up.padded(true) : QCPRange(0, up.high > 0 ? 1.08 * up.high : 1),
             chart().log_values);
  xAxis->ticker()->setTickCount(std::max(viewport().width() / 130, 4));
}

void LinePlot::label_x_axis() {
  if (chart().x_ticks.empty()) {
    return;
  }
  const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
  double free_from = 0;
  double least_half = 0;
  for (const auto& [x, text] : chart().x_ticks) {
    const double pixel = xAxis->coordToPixel(x);
    if (!xAxis->range().contains(x) || pixel - least_half < free_from) {
      continue;  // Measuring thousands of labels would be slow.
    }
    const double half = fontMetrics().size(0, to_qt(text)).width() / 2.0;
    least_half = 0.8 * half;
    if (pixel - half >= free_from && pixel + half < viewport().width()) {
      ticker->addTick(x, to_qt(text));
      free_from = pixel + half + reach;
    }
  }
  xAxis->setTicker(ticker);
}

void LinePlot::add_points(std::size_t series, const Theme& theme,
                          std::optional<std::size_t> selected) {
  QCPGraph* const line = graph(static_cast<int>(series));
  auto* const intervals = new QCPErrorBars(xAxis, yAxis);
  intervals->setDataPlottable(line);
  intervals->setSymbolGap(0);
  intervals->setWhiskerWidth(chart().lines[series].points.size() > 100 ? 0 : 7);
  intervals->setPen(line->pen().color());
  for (const Point& point : chart().lines[series].points) {
    line->addData(point.x, point.y);
    const bool has_interval = point.high > point.low;
    intervals->addData(has_interval ? point.y - point.low : NAN,
                       has_interval ? point.high - point.y : NAN);
    if (selected && point.position == selected) {
      auto* const ring = new QCPItemTracer(this);
      ring->setStyle(QCPItemTracer::tsCircle);
      ring->setSize(16);
      ring->setPen(QPen(theme.text, 2));
      ring->position->setCoords(point.x, point.y);
    }
  }
}

void LinePlot::name_guides(const Theme& theme) {
  const auto pixel = [&](const Point& point) {
    return Pixel{xAxis->coordToPixel(point.x), yAxis->coordToPixel(point.y)};
  };
  const QRectF area = axisRect()->rect();
  const CaptionSpace space{
      {area.left(), area.top()}, {area.right(), area.bottom()}, fontMetrics().height() + 1.0};
  const auto width_of = [&](const std::string& text) {
    return fontMetrics().horizontalAdvance(to_qt(text)) + 4.0;
  };
  for (std::size_t series = chart().lines.size() - chart().guides();
       const auto& [centre, degrees] : place_captions(chart(), space, pixel, width_of)) {
    auto* const caption = new QCPItemText(this);
    caption->setText(to_qt(chart().series[series++]));
    caption->setFont(font());
    caption->setColor(theme.shade(0.75));
    caption->setRotation(degrees);
    caption->position->setCoords(xAxis->pixelToCoord(centre.x), yAxis->pixelToCoord(centre.y));
  }
}

/// Where marks crowd, the tooltip has the captions that were left out.
void LinePlot::add_marks(const Theme& theme) {
  double free_from = 0;
  for (const Mark& mark : chart().marks) {
    auto* const line = new QCPItemStraightLine(this);
    line->setPen(QPen(theme.shade(0.6), 1, Qt::DashLine));
    line->point1->setCoords(mark.x, yAxis->range().lower);
    line->point2->setCoords(mark.x, yAxis->range().upper);
    const double pixel = xAxis->coordToPixel(mark.x);
    if (pixel < free_from) {
      continue;
    }
    free_from = pixel + fontMetrics().height();
    auto* const caption = new QCPItemText(this);
    caption->setText(
        fontMetrics().elidedText(to_qt(mark.text), Qt::ElideRight, visible_height() - 8));
    caption->setFont(font());
    caption->setColor(theme.shade(0.75));
    caption->setRotation(-90);
    caption->setPadding({4, 0, 0, 0});
    caption->setPositionAlignment(Qt::AlignLeft | Qt::AlignTop);
    caption->position->setCoords(mark.x, yAxis->range().lower);
  }
}

Hit LinePlot::hit_at(QPoint point) const {
  Hit hit;
  for (const Mark& mark : chart().marks) {
    if (std::abs(xAxis->coordToPixel(mark.x) - point.x()) < reach / 2.0) {
      hit.text = mark.text;
    }
  }
  double nearest = reach;
  for (const Line& line : chart().lines) {
    for (const Point& own : line.points) {
      const double distance =
          QLineF(point, {xAxis->coordToPixel(own.x), yAxis->coordToPixel(own.y)}).length();
      if (distance < nearest) {
        nearest = distance;
        hit = {own.position, own.text};
      }
    }
  }
  return hit;
}

}  // namespace opscope::gui
