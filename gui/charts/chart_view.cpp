#include "gui/charts/chart_view.h"

#include <QScrollBar>
#include <QToolTip>

#include "gui/charts/chart_plot.h"
#include "gui/text.h"

namespace opscope::gui {

ChartView::ChartView(std::function<QString(std::size_t)> describe)
    : describe_(std::move(describe)) {
  setObjectName("chart");
  setAccessibleName("Chart");
  setMinimumSize(320, 200);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  verticalScrollBar()->setSingleStep(fontMetrics().height() + 3);
  set_chart({});
}

void ChartView::set_chart(Chart chart) {
  if (plot_ && chart.x_axis.empty() == plot_->chart().x_axis.empty()) {
    if (chart.id != plot_->chart().id) {
      plot_->reset_zoom();
    }
    plot_->set_chart(std::move(chart));
  } else {
    delete plot_;
    plot_ = ChartPlot::make(std::move(chart)).release();
    plot_->setParent(viewport());
    plot_->setFocusPolicy(Qt::NoFocus);
    plot_->installEventFilter(this);
    plot_->setGeometry(viewport()->rect());
    plot_->show();
  }
  redraw();
}

const Chart& ChartView::chart() const {
  return plot_->chart();
}

void ChartView::select(std::optional<std::size_t> position) {
  selected_ = position;
  if (position) {
    reveal(*position);
  }
  redraw();
}

void ChartView::reveal(std::size_t position) {
  if (const std::optional<int> depth = plot_->depth_of(position)) {
    QScrollBar& bar = *verticalScrollBar();
    const int margin = bar.singleStep();
    bar.setValue(std::min(std::max(bar.value(), *depth + margin - plot_->visible_height()),
                          *depth - margin));
  }
}

void ChartView::zoom(double factor) {
  plot_->zoom(factor, plot_->axisRect()->center());
  redraw();
}

void ChartView::reset_zoom() {
  plot_->reset_zoom();
  redraw();
}

void ChartView::redraw() {
  plot_->setViewport(viewport()->rect());
  plot_->arrange(Theme::of(palette()), verticalScrollBar()->value(), selected_);
  verticalScrollBar()->setPageStep(plot_->visible_height());
  verticalScrollBar()->setRange(0, std::max(plot_->content_height() - plot_->visible_height(), 0));
  plot_->setBufferDevicePixelRatio(devicePixelRatioF());
  plot_->replot(QCustomPlot::rpQueuedReplot);
}

bool ChartView::eventFilter(QObject* watched, QEvent* event) {
  if (watched != plot_) {
    return QAbstractScrollArea::eventFilter(watched, event);
  }
  if (event->type() == QEvent::Wheel) {
    auto* const wheel = static_cast<QWheelEvent*>(event);
    if (wheel->modifiers().testFlag(Qt::ControlModifier)) {
      plot_->zoom(std::pow(1.25, wheel->angleDelta().y() / 120.0), wheel->position().toPoint());
      redraw();
    } else {
      wheelEvent(wheel);
    }
    return true;
  }
  if (event->type() == QEvent::MouseButtonDblClick) {
    reset_zoom();
    return true;
  }
  if (event->type() == QEvent::MouseButtonPress) {
    if (const Hit hit = plot_->hit_at(static_cast<QMouseEvent*>(event)->position().toPoint());
        hit.position) {
      emit clicked(*hit.position);
    }
    return true;
  }
  if (event->type() == QEvent::ToolTip) {
    const auto* const help = static_cast<QHelpEvent*>(event);
    const Hit hit = plot_->hit_at(help->pos());
    const QString text = hit.position ? describe_(*hit.position) : to_qt(hit.text);
    QToolTip::showText(help->globalPos(), as_tooltip(text), plot_);
    return true;
  }
  return false;
}

void ChartView::resizeEvent(QResizeEvent* /*event*/) {
  plot_->setGeometry(viewport()->rect());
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
