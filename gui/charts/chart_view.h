#pragma once

#include <QAbstractScrollArea>
#include <functional>
#include <optional>

#include "engine/report/chart.h"

namespace opscope::gui {

class ChartPlot;

/// A chart whose rows, if it has bars, scroll under a fixed heading and axis, with tooltips and a
/// selection.
class ChartView : public QAbstractScrollArea {
  Q_OBJECT

 public:
  /// `describe` gives the tooltip for the case at a position.
  explicit ChartView(std::function<QString(std::size_t position)> describe);

  void set_chart(Chart chart);
  const Chart& chart() const;
  /// Marks a case's row, and scrolls to it.
  void select(std::optional<std::size_t> position);
  /// Scrolls just enough to show a case's row.
  void reveal(std::size_t position);

  /// About the middle. Ctrl and the wheel zoom about the pointer.
  void zoom(double factor);
  void reset_zoom();

 signals:
  void clicked(std::size_t position);

 protected:
  bool eventFilter(QObject* watched, QEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;
  void scrollContentsBy(int dx, int dy) override;

 private:
  void redraw();

  ChartPlot* plot_ = nullptr;
  std::function<QString(std::size_t)> describe_;
  std::optional<std::size_t> selected_;
};

}  // namespace opscope::gui
