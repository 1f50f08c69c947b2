#include "gui/charts/chart_view.h"

#include <QScrollBar>
#include <QToolTip>

#include "gui/charts/bar_plot.h"
#include "gui/text.h"

namespace opscope::gui {

ChartView::ChartView(std::function<QString(std::size_t)> describe)
    : plot_(new BarPlot(viewport())), describe_(std::move(describe)) {
  setObjectName("chart");
  setAccessibleName("Chart");
  setMinimumSize(320, 200);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  verticalScrollBar()->setSingleStep(fontMetrics().height() + 3);
  plot_->setFocusPolicy(Qt::NoFocus);
  plot_->installEventFilter(this);
}

void ChartView::set_chart(Chart chart) {
  plot_->set_chart(std::move(chart));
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
    wheelEvent(static_cast<QWheelEvent*>(event));
    return true;
  }
  if (event->type() == QEvent::MouseButtonPress) {
    const Bar* const bar = plot_->bar_at(static_cast<QMouseEvent*>(event)->position().toPoint());
    if (bar && bar->position) {
      emit clicked(*bar->position);
    }
    return true;
  }
  if (event->type() == QEvent::ToolTip) {
    const auto* const help = static_cast<QHelpEvent*>(event);
    const Bar* const bar = plot_->bar_at(help->pos());
    QString text;
    if (bar) {
      text = bar->position ? describe_(*bar->position)
                           : to_qt(chart().series[bar->series] + ": " + bar->text);
    }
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
