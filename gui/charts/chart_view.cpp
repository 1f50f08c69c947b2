#include "gui/charts/chart_view.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <cmath>

#include "gui/charts/scene_painter.h"
#include "gui/charts/theme.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

ChartView::ChartView(std::function<QString(std::size_t)> describe)
    : describe_(std::move(describe)) {
  setObjectName("chart");
  setAccessibleName("Chart");
  setMinimumSize(300, 180);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  viewport()->setMouseTracking(true);
  verticalScrollBar()->setSingleStep(fontMetrics().height() + 3);
}

void ChartView::set_chart(std::shared_ptr<const Chart> chart) {
  const bool is_another = chart->id != chart_->id || chart->is_summary != chart_->is_summary;
  chart_ = std::move(chart);
  // Without a legend, it could not be brought back.
  if (chart_->series.size() - chart_->guides() < 2) {
    viewpoint_.hidden.clear();
  }
  if (is_another) {
    viewpoint_.zoom = {};
    verticalScrollBar()->setValue(0);
  }
  redraw();
}

void ChartView::select(std::optional<std::size_t> position) {
  viewpoint_.selected = position;
  if (position) {
    reveal(*position);
  }
  redraw();
}

void ChartView::reveal(std::size_t position) {
  if (const std::optional<double> share = depth_of(*chart_, viewpoint_, position)) {
    QScrollBar& bar = *verticalScrollBar();
    const int depth = qRound(*share * scene_.content_height);
    const int margin = bar.singleStep();
    bar.setValue(std::min(std::max(bar.value(), depth + margin - bar.pageStep()), depth - margin));
  }
}

void ChartView::zoom(double factor) {
  zoom_about(factor, scene_.plot.centre());
}

void ChartView::zoom_about(double factor, Pixel place) {
  constexpr double closest = 0.005;
  const auto& plot = scene_.plot;
  const Zoom before = viewpoint_.zoom;
  const double size = std::clamp(before.size / factor, closest, 1.0);
  const auto start = [&](double from, double offset, double length) {
    const double share = std::clamp(offset / std::max(length, 1.0), 0.0, 1.0);
    return std::clamp(from + (before.size - size) * share, 0.0, 1 - size);
  };
  viewpoint_.zoom = {start(before.x, place.x - plot.left, plot.width()),
                     start(before.y, plot.bottom - place.y, plot.height()), size};
  redraw();
}

void ChartView::reset_zoom() {
  viewpoint_.zoom = {};
  redraw();
}

void ChartView::redraw() {
  const Theme theme = Theme::of(palette());
  const QSizeF size = viewport()->size().expandedTo({280, 170});
  viewpoint_.scroll = verticalScrollBar()->value();
  scene_ = lay_out(*chart_,
                   {size.width(), size.height(), static_cast<double>(QFontInfo(font()).pixelSize()),
                    theme.background.rgb() & RGB_MASK, theme.text.rgb() & RGB_MASK,
                    theme.highlight.rgb() & RGB_MASK, true},
                   viewpoint_);
  const double visible = scene_.plot.height();
  verticalScrollBar()->setPageStep(qRound(visible));
  verticalScrollBar()->setRange(0, std::max(qRound(scene_.content_height - visible), 0));
  viewport()->update();
}

/// The smallest one there, such as a part of a bar, and of equals the nearest.
const Target* ChartView::target_at(QPointF point) const {
  const auto rank = [&](const Target& target) {
    const auto [x, y] = target.box.centre();
    return std::pair(std::round(target.box.width() * target.box.height()),
                     std::hypot(x - point.x(), y - point.y()));
  };
  const Target* best = nullptr;
  for (const Target& target : scene_.targets) {
    if (target.box.contains({point.x(), point.y()}) &&
        (best == nullptr || rank(target) < rank(*best))) {
      best = &target;
    }
  }
  return best;
}

bool ChartView::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) {
    return QAbstractScrollArea::viewportEvent(event);
  }
  const auto* const help = static_cast<QHelpEvent*>(event);
  QString text;
  if (const Target* const target = target_at(help->pos())) {
    text = target->position && describe_ ? describe_(*target->position) : to_qt(target->text);
    text += target->group.empty() ? "" : "\nClick for its layers";
  }
  QToolTip::showText(help->globalPos(), as_tooltip(text), viewport());
  return true;
}

void ChartView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  paint_scene(painter, scene_);
}

void ChartView::mousePressEvent(QMouseEvent* event) {
  const Target* const found = target_at(event->position());
  const Target target = found != nullptr ? *found : Target();  // A slot may replace the scene.
  if (!target.series.empty()) {
    if (viewpoint_.hidden.erase(target.series) == 0) {
      viewpoint_.hidden.insert(target.series);
    }
    redraw();
  } else if (!target.group.empty()) {
    emit group_clicked(target.group);
  } else if (target.position) {
    emit clicked(*target.position);
  }
}

void ChartView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (const Target* const target = target_at(event->position());
      target != nullptr && !target->series.empty()) {
    mousePressEvent(event);
  } else {
    reset_zoom();
  }
}

void ChartView::mouseMoveEvent(QMouseEvent* event) {
  const Target* const target = target_at(event->position());
  const bool leads_on = target != nullptr && !(target->series.empty() && target->group.empty());
  viewport()->setCursor(leads_on ? Qt::PointingHandCursor : Qt::ArrowCursor);
}

void ChartView::wheelEvent(QWheelEvent* event) {
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    zoom_about(std::pow(1.25, event->angleDelta().y() / 120.0),
               {event->position().x(), event->position().y()});
  } else {
    QAbstractScrollArea::wheelEvent(event);
  }
}

void ChartView::resizeEvent(QResizeEvent* /*event*/) {
  redraw();
}

void ChartView::changeEvent(QEvent* event) {
  QAbstractScrollArea::changeEvent(event);
  if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) {
    redraw();
  }
}

void ChartView::scrollContentsBy(int /*dx*/, int /*dy*/) {
  redraw();
}

}  // namespace opscope::gui
