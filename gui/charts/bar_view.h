#pragma once

#include <QAbstractScrollArea>
#include <functional>

#include "engine/render/drawing/layout.h"

namespace opscope::gui {

/// A chart of bars, whose rows scroll under a fixed heading and axis.
class BarView : public QAbstractScrollArea {
  Q_OBJECT

 public:
  /// `describe` gives the tooltip for the case at a position. It may be empty.
  BarView(Viewpoint& viewpoint, std::function<QString(std::size_t position)> describe);

  /// With `is_another`, it scrolls back to the top.
  void show_chart(std::shared_ptr<const Chart> chart, bool is_another);
  void redraw();
  const Scene& scene() const { return scene_; }
  /// Scrolls just enough to show a case's row.
  void reveal(std::size_t position);
  /// Whether the reader has scrolled this chart.
  bool has_been_scrolled() const { return has_been_scrolled_; }
  void zoom(double factor);

 signals:
  void clicked(const opscope::Target& target, bool adds);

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
  Viewpoint& viewpoint_;
  std::function<QString(std::size_t)> describe_;
  std::shared_ptr<const Chart> chart_ = std::make_shared<const Chart>();
  Scene scene_;
  bool has_been_scrolled_ = false;
};

}  // namespace opscope::gui
