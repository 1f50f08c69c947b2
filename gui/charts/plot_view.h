#pragma once

#include <qcustomplot.h>

#include "engine/render/drawing/canvas.h"

namespace opscope::gui {

/// A chart with two numeric axes, to pan, zoom and select in. QCustomPlot has the axes, the lines
/// and the heat map, and the rest comes from the layout that exports use.
class PlotView : public QCustomPlot {
  Q_OBJECT

 public:
  /// What dragging with the left button does.
  enum class Tool : std::uint8_t { pan, zoom, select };

  explicit PlotView(Viewpoint& viewpoint);

  /// With `is_another`, there is nothing to go back to.
  void show_chart(std::shared_ptr<const Chart> chart, bool is_another);
  /// After a change of the hidden series.
  void redraw();
  /// What is in view, and where.
  Ranges axes() const;
  /// All but the axes and the lines, as last drawn.
  const Scene& scene() const { return canvas_->scene; }

  // These are in plot_view_input.cpp.
  void set_tool(Tool tool);
  /// About the middle.
  void zoom(double factor);
  void show_whole();
  bool can_go_back() const { return !earlier_.empty(); }
  void go_back();
  /// The crosshair's two values, and what is under it. Empty while the pointer is elsewhere.
  std::vector<std::string> readout() const;

 signals:
  void clicked(const opscope::Target& target, bool adds);
  void boxed(const std::vector<std::size_t>& positions, bool adds);
  void moved();

 protected:
  void resizeEvent(QResizeEvent* event) override;
  void changeEvent(QEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void leaveEvent(QEvent* event) override;

 private:
  void style_axes();
  void add_graph(std::size_t series);
  void add_colour_map();
  void apply_viewpoint();
  void paint_over_data(QPainter& painter);

  // These are in plot_view_input.cpp.
  void connect_input();
  void follow_range(QCPAxis& axis, const QCPRange& before);
  void take_box(const QRect& box, bool adds);
  std::optional<Target> target_under(QPointF place) const;
  void paint_crosshair(QPainter& painter) const;

  Viewpoint& viewpoint_;
  std::shared_ptr<const Chart> chart_ = std::make_shared<const Chart>();
  Sheet sheet_;
  std::optional<Canvas> canvas_;
  Scene frame_;  ///< The part of the scene that stays while the axes move.
  Ranges whole_;
  std::size_t points_ = 0;  ///< In view, as of the last replot.

  Tool tool_ = Tool::pan;
  Tool dragging_ = Tool::pan;
  std::vector<std::optional<Ranges>> earlier_;
  bool is_applying_ = false;  ///< The ranges are being set, and not by the reader.
  bool starts_a_move_ = false;
  bool may_be_a_click_ = false;
  QElapsedTimer since_wheel_;
  std::optional<QPointF> pointer_;
};

}  // namespace opscope::gui
