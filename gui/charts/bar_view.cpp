#include "gui/charts/bar_view.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScrollBar>
#include <QToolTip>
#include <cmath>

#include "gui/charts/scene_painter.h"
#include "gui/charts/theme.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

BarView::BarView(Viewpoint& viewpoint, std::function<QString(std::size_t)> describe)
    : viewpoint_(viewpoint), describe_(std::move(describe)) {
  setAccessibleName("Chart of bars");
  connect(verticalScrollBar(), &QScrollBar::actionTriggered, this,
          [this] { has_been_scrolled_ = true; });
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  viewport()->setMouseTracking(true);
  verticalScrollBar()->setSingleStep(fontMetrics().height() + 3);
}

void BarView::show_chart(std::shared_ptr<const Chart> chart, bool is_another) {
  chart_ = std::move(chart);
  if (is_another) {
    const QSignalBlocker quiet(verticalScrollBar());
    verticalScrollBar()->setValue(0);
    has_been_scrolled_ = false;
  }
  redraw();
}

void BarView::reveal(std::size_t position) {
  if (const std::optional<double> share = depth_of(*chart_, viewpoint_, position)) {
    QScrollBar& bar = *verticalScrollBar();
    const int depth = qRound(*share * scene_.content_height);
    const int margin = bar.singleStep();
    bar.setValue(std::min(std::max(bar.value(), depth + margin - bar.pageStep()), depth - margin));
  }
}

void BarView::zoom(double factor) {
  constexpr double closest = 0.005;
  viewpoint_.zoom = std::clamp(viewpoint_.zoom / factor, closest, 1.0);
  redraw();
}

void BarView::redraw() {
  viewpoint_.scroll = verticalScrollBar()->value();
  scene_ = lay_out(*chart_, sheet_of(*this, viewport()->size()), viewpoint_);
  const double visible = scene_.plot.height();
  verticalScrollBar()->setPageStep(qRound(visible));
  verticalScrollBar()->setRange(0, std::max(qRound(scene_.content_height - visible), 0));
  viewport()->update();
}

bool BarView::viewportEvent(QEvent* event) {
  if (event->type() != QEvent::ToolTip) {
    return QAbstractScrollArea::viewportEvent(event);
  }
  const auto* const help = static_cast<QHelpEvent*>(event);
  QString text;
  if (const Target* const target = target_at(scene_, help->pos())) {
    text = target->position && describe_ ? describe_(*target->position) : to_qt(target->text);
    text += target->group.empty() ? "" : "\nClick for its layers";
  }
  QToolTip::showText(help->globalPos(), as_tooltip(text), viewport());
  return true;
}

void BarView::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(viewport());
  paint_scene(painter, scene_);
}

void BarView::mousePressEvent(QMouseEvent* event) {
  const Target* const found = target_at(scene_, event->position());
  if (found != nullptr) {
    // A slot may replace the scene.
    emit clicked(Target(*found), event->modifiers().testFlag(Qt::ControlModifier));
  }
}

void BarView::mouseDoubleClickEvent(QMouseEvent* event) {
  if (const Target* const target = target_at(scene_, event->position());
      target != nullptr && !target->series.empty()) {
    mousePressEvent(event);
  } else {
    zoom(viewpoint_.zoom);
  }
}

void BarView::mouseMoveEvent(QMouseEvent* event) {
  const Target* const target = target_at(scene_, event->position());
  const bool leads_on = target != nullptr && !(target->series.empty() && target->group.empty());
  viewport()->setCursor(leads_on ? Qt::PointingHandCursor : Qt::ArrowCursor);
}

void BarView::wheelEvent(QWheelEvent* event) {
  if (event->modifiers().testFlag(Qt::ControlModifier)) {
    zoom(std::pow(1.25, event->angleDelta().y() / 120.0));
  } else {
    QAbstractScrollArea::wheelEvent(event);
  }
}

void BarView::resizeEvent(QResizeEvent* /*event*/) {
  redraw();
}

void BarView::changeEvent(QEvent* event) {
  QAbstractScrollArea::changeEvent(event);
  if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) {
    redraw();
  }
}

void BarView::scrollContentsBy(int /*dx*/, int /*dy*/) {
  redraw();
}

}  // namespace opscope::gui
