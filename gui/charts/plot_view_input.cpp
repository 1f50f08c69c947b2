#include <fmt/format.h>

#include <cmath>

#include "engine/base/text.h"
#include "engine/render/drawing/text_width.h"
#include "gui/charts/plot_view.h"
#include "gui/charts/scene_painter.h"

// How the reader moves about a plot, and reads it.
namespace opscope::gui {
namespace {

/// With digits enough to tell neighbouring pixels apart.
std::string value_words(const Scale& scale, double pixel) {
  const auto value_at = [&](double at) {
    return scale.value_at((at - scale.from) / (scale.to - scale.from));
  };
  const double step = std::abs(value_at(pixel + 1) - value_at(pixel));
  const int decimals = static_cast<int>(std::clamp(std::ceil(-std::log10(step)), 0.0, 12.0));
  return fmt::format("{:.{}f}", value_at(pixel), decimals);
}

std::string name_at(const std::vector<std::string>& names, double value) {
  return value >= 0 && value < static_cast<double>(names.size())
             ? names[static_cast<std::size_t>(value)]
             : "";
}

/// Lines of text on a plate, which is moved as little as it takes to lie `within`.
void add_plate(const Canvas& canvas, const std::string& words, Pixel centre, const Box& within,
               Scene& scene) {
  const double font = canvas.sheet.font;
  const std::vector<std::string> lines = split(words, '\n');
  Pixel half{0, 0.65 * font * static_cast<double>(lines.size())};
  for (const std::string& line : lines) {
    half.x = std::max(half.x, std::min(text_width(line, font) + font, within.width()) / 2);
  }
  centre =
      Box{within.left + half.x, within.top + half.y, within.right - half.x, within.bottom - half.y}
          .nearest(centre);
  scene.frame.emplace_back(
      Patch{{centre.x - half.x, centre.y - half.y, centre.x + half.x, centre.y + half.y},
            canvas.shade(0.85)});
  for (double y = centre.y - half.y + 0.65 * font; const std::string& line : lines) {
    scene.frame.emplace_back(
        canvas.text({centre.x, y}, elided(line, 2 * half.x, font), Text::Anchor::middle, 0));
    y += 1.3 * font;
  }
}

}  // namespace

void PlotView::connect_input() {
  setInteractions(QCP::iRangeDrag | QCP::iRangeZoom);
  for (QCPAxis* axis : {xAxis, yAxis}) {
    connect(axis, qOverload<const QCPRange&, const QCPRange&>(&QCPAxis::rangeChanged), this,
            [this, axis](const QCPRange& /*now*/, const QCPRange& before) {
              follow_range(*axis, before);
            });
  }
  connect(selectionRect(), &QCPSelectionRect::accepted, this,
          [this](const QRect& box, const QMouseEvent* event) {
            take_box(box.normalized(), event->modifiers().testFlag(Qt::ControlModifier));
          });
}

void PlotView::set_tool(Tool tool) {
  tool_ = tool;
}

/// An axis stays within reach of the data.
void PlotView::follow_range(QCPAxis& axis, const QCPRange& before) {
  constexpr double closest = 1e-5;
  constexpr double farthest = 6;
  if (is_applying_) {
    return;
  }
  const Scale& whole = &axis == xAxis ? whole_.x : whole_.y;
  const double first = whole.share_of(axis.range().lower);
  const double last = whole.share_of(axis.range().upper);
  if ((last - first < closest && axis.range().size() < before.size()) ||
      (first < -farthest && axis.range().lower < before.lower) ||
      (last > farthest && axis.range().upper > before.upper)) {
    const QScopedValueRollback applying(is_applying_, true);
    axis.setRange(before);
    return;
  }
  if (std::exchange(starts_a_move_, false)) {
    earlier_.push_back(viewpoint_.ranges);
  }
  viewpoint_.ranges = axes();
  emit moved();
}

void PlotView::zoom(double factor) {
  starts_a_move_ = true;
  xAxis->scaleRange(1 / factor);
  yAxis->scaleRange(1 / factor);
  replot(rpQueuedReplot);
}

void PlotView::show_whole() {
  if (viewpoint_.ranges) {
    earlier_.push_back(std::exchange(viewpoint_.ranges, std::nullopt));
    apply_viewpoint();
    emit moved();
  }
}

void PlotView::go_back() {
  if (can_go_back()) {
    viewpoint_.ranges = earlier_.back();
    earlier_.pop_back();
    since_wheel_.invalidate();
    apply_viewpoint();
    emit moved();
  }
}

void PlotView::take_box(const QRect& box, bool adds) {
  constexpr int thinnest_px = 6;
  const Ranges boxed_ranges{{xAxis->pixelToCoord(box.left()), xAxis->pixelToCoord(box.right())},
                            {yAxis->pixelToCoord(box.bottom()), yAxis->pixelToCoord(box.top())}};
  if (dragging_ == Tool::zoom) {
    // A flat box zooms one axis alone.
    if (box.width() > thinnest_px) {
      xAxis->setRange(boxed_ranges.x.low, boxed_ranges.x.high);
    }
    if (box.height() > thinnest_px) {
      yAxis->setRange(boxed_ranges.y.low, boxed_ranges.y.high);
    }
    replot(rpQueuedReplot);
    return;
  }
  std::vector<std::size_t> positions;
  for (std::size_t series = 0; series < chart_->lines.size(); ++series) {
    const bool is_hidden = canvas_->is_hidden(series);
    for (const Point& point : chart_->lines[series].points) {
      if (point.position && !is_hidden && boxed_ranges.hold(point.x, point.y)) {
        positions.push_back(*point.position);
      }
    }
  }
  for (const Tile& tile : chart_->tiles) {
    if (boxed_ranges.hold(static_cast<double>(tile.column) + 0.5,
                          static_cast<double>(tile.row) + 0.5)) {
      positions.push_back(tile.position);
    }
  }
  if (!positions.empty()) {
    emit boxed(positions, adds);
  }
}

std::optional<Target> PlotView::target_under(QPointF place) const {
  if (const Target* const target = target_at(scene(), place)) {
    return *target;
  }
  const double column = std::floor(xAxis->pixelToCoord(place.x()));
  const double row = std::floor(yAxis->pixelToCoord(place.y()));
  const auto tile = std::ranges::find_if(chart_->tiles, [&](const Tile& one) {
    return static_cast<double>(one.column) == column && static_cast<double>(one.row) == row;
  });
  if (tile == chart_->tiles.end() || !axisRect()->rect().contains(place.toPoint())) {
    return std::nullopt;
  }
  return Target{{}, tile->position, tile->value ? tile->text + ' ' + chart_->axis : tile->text};
}

std::vector<std::string> PlotView::readout() const {
  if (!pointer_ || !axisRect()->rect().contains(pointer_->toPoint())) {
    return {};
  }
  const std::string under = target_under(*pointer_).value_or(Target()).text;
  const double x = xAxis->pixelToCoord(pointer_->x());
  if (chart_->kind == Chart::Kind::heat_map) {
    return {name_at(chart_->column_names, x),
            name_at(chart_->row_names, yAxis->pixelToCoord(pointer_->y())), under};
  }
  const auto named = chart_->x_ticks.find(std::round(x));
  const std::string name = named == chart_->x_ticks.end() ? "" : named->second;
  return {chart_->has_named_x ? name : value_words(axes().x, pointer_->x()),
          value_words(axes().y, pointer_->y()), under};
}

void PlotView::paint_crosshair(QPainter& painter) const {
  const std::vector<std::string> words = readout();
  if (words.empty()) {
    return;
  }
  const Box& plot = scene().plot;
  const Pixel at{pointer_->x(), pointer_->y()};
  const double font = sheet_.font;
  Scene cross;
  cross.frame.emplace_back(
      Path{{{{plot.left, at.y}, {plot.right, at.y}}, {{at.x, plot.top}, {at.x, plot.bottom}}},
           canvas_->shade(0.4)});
  add_plate(*canvas_, words[0], {at.x, plot.bottom + font}, frame_.whole, cross);
  add_plate(*canvas_, words[1], {plot.left - 2 * font, at.y}, frame_.whole, cross);
  const double reach = 1.2 * font + 0.65 * font * static_cast<double>(split(words[2], '\n').size());
  add_plate(*canvas_, words[2], {at.x, at.y + (at.y - 2 * reach < plot.top ? reach : -reach)}, plot,
            cross);
  paint_figures(painter, cross);
}

void PlotView::mousePressEvent(QMouseEvent* event) {
  if (event->button() == Qt::BackButton) {
    go_back();
    return;
  }
  dragging_ = event->modifiers().testFlag(Qt::ShiftModifier) ? Tool::select : tool_;
  dragging_ = event->button() == Qt::RightButton ? Tool::zoom : dragging_;
  const bool draws_a_box = dragging_ != Tool::pan && axisRect()->rect().contains(event->pos());
  setSelectionRectMode(draws_a_box ? QCP::srmCustom : QCP::srmNone);
  starts_a_move_ = true;
  may_be_a_click_ = event->button() == Qt::LeftButton;
  since_wheel_.invalidate();
  QCustomPlot::mousePressEvent(event);
}

void PlotView::mouseMoveEvent(QMouseEvent* event) {
  pointer_ = event->buttons() == Qt::NoButton ? std::optional(event->position()) : std::nullopt;
  QCustomPlot::mouseMoveEvent(event);
  if (pointer_) {
    const Target* const target = target_at(frame_, *pointer_);
    setCursor(target != nullptr ? Qt::PointingHandCursor : Qt::ArrowCursor);
    layer("overlay")->replot();
  }
}

void PlotView::mouseReleaseEvent(QMouseEvent* event) {
  const bool is_click = std::exchange(may_be_a_click_, false) && !mMouseHasMoved;
  QCustomPlot::mouseReleaseEvent(event);
  replot(rpQueuedReplot);  // Without the box.
  if (is_click) {
    emit clicked(target_under(event->position()).value_or(Target()),
                 event->modifiers().testFlag(Qt::ControlModifier));
  }
}

void PlotView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (target_at(frame_, event->position()) != nullptr || event->button() != Qt::LeftButton) {
    mousePressEvent(event);
  } else {
    show_whole();
  }
}

void PlotView::wheelEvent(QWheelEvent* event) {
  constexpr int one_turn_ms = 600;
  starts_a_move_ = !since_wheel_.isValid() || since_wheel_.hasExpired(one_turn_ms);
  since_wheel_.start();
  Qt::Orientations zoomed;
  zoomed.setFlag(Qt::Horizontal, !event->modifiers().testFlag(Qt::ControlModifier));
  zoomed.setFlag(Qt::Vertical, !event->modifiers().testFlag(Qt::ShiftModifier));
  axisRect()->setRangeZoom(zoomed);
  QCustomPlot::wheelEvent(event);
}

void PlotView::keyPressEvent(QKeyEvent* event) {
  constexpr double step = 0.1;
  const auto pan = [this](QCPAxis* axis, const Scale& scale, double share) {
    starts_a_move_ = true;
    const Scale shifted = scale.part(share, 1 + share);
    axis->setRange(shifted.low, shifted.high);
    replot(rpQueuedReplot);
  };
  switch (event->key()) {
    case Qt::Key_Left:
    case Qt::Key_Right:
      pan(xAxis, axes().x, event->key() == Qt::Key_Left ? -step : step);
      break;
    case Qt::Key_Up:
    case Qt::Key_Down:
      pan(yAxis, axes().y, event->key() == Qt::Key_Down ? -step : step);
      break;
    case Qt::Key_Backspace:
      go_back();
      break;
    case Qt::Key_Escape:
      if (selectionRect()->isActive()) {
        selectionRect()->cancel();
        replot(rpQueuedReplot);
      } else if (std::ranges::any_of(scene().targets,
                                     [](const Target& one) { return one.position.has_value(); }) ||
                 !chart_->tiles.empty()) {
        emit boxed({}, false);
      }
      break;
    default:
      QCustomPlot::keyPressEvent(event);
  }
}

void PlotView::leaveEvent(QEvent* /*event*/) {
  pointer_.reset();
  layer("overlay")->replot();
}

}  // namespace opscope::gui
