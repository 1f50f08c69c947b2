#pragma once

#include <QAbstractScrollArea>
#include <functional>

#include "engine/render/drawing/layout.h"

namespace opscope::gui {

/// A chart whose rows, if it has bars, scroll under a fixed heading and axis. It has tooltips and a
/// selection, and a click on its legend hides a series.
class ChartView : public QAbstractScrollArea {
  Q_OBJECT

 public:
  /// `describe` gives the tooltip for the case at a position. It may be empty.
  explicit ChartView(std::function<QString(std::size_t position)> describe);

  /// The zoom and the scrolling stay if it has the id of the last one.
  void set_chart(std::shared_ptr<const Chart> chart);
  const Chart& chart() const { return *chart_; }
  const std::shared_ptr<const Chart>& shared_chart() const { return chart_; }
  const Scene& scene() const { return scene_; }
  const std::set<std::string>& hidden_series() const { return viewpoint_.hidden; }
  /// Marks a case's row, and scrolls to it.
  void select(std::optional<std::size_t> position);
  /// Scrolls just enough to show a case's row.
  void reveal(std::size_t position);

  /// About the middle. Ctrl and the wheel zoom about the pointer.
  void zoom(double factor);
  void reset_zoom();

 signals:
  void clicked(std::size_t position);
  void group_clicked(const std::string& name);

 protected:
  bool viewportEvent(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;
  void scrollContentsBy(int dx, int dy) override;

 private:
  /// Null if there is none.
  const Target* target_at(QPointF point) const;
  void zoom_about(double factor, Pixel place);
  void redraw();

  std::function<QString(std::size_t)> describe_;
  std::shared_ptr<const Chart> chart_ = std::make_shared<const Chart>();
  Viewpoint viewpoint_;
  Scene scene_;
};

}  // namespace opscope::gui
