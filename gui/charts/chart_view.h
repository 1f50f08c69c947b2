#pragma once

#include <QStackedWidget>
#include <functional>

#include "engine/render/drawing/layout.h"

class QToolButton;

namespace opscope::gui {

class BarView;
class PlotView;

/// Any chart, with its selection and the reader's view of it. A click on its legend hides a series.
class ChartView : public QStackedWidget {
  Q_OBJECT

 public:
  /// `describe` gives the tooltip for the bar of the case at a position. It may be empty.
  explicit ChartView(std::function<QString(std::size_t position)> describe);

  /// The view stays if it is the last one with other data.
  void set_chart(std::shared_ptr<const Chart> chart);
  const Chart& chart() const { return *chart_; }
  const std::shared_ptr<const Chart>& shared_chart() const { return chart_; }
  const Viewpoint& viewpoint() const { return viewpoint_; }
  bool has_log_values() const;
  BarView& bars() { return *bars_; }
  PlotView& plot() { return *plot_; }

  /// Marks these cases, and scrolls to the bar of a single one.
  void select(std::vector<std::size_t> positions);
  /// Scrolls to a new bar, or without one to the top, unless the reader is looking at something.
  void follow(std::optional<std::size_t> position);

  void zoom(double factor);
  void reset_zoom();
  void go_back();

 signals:
  /// The cases that the reader wants selected.
  void picked(const std::vector<std::size_t>& positions);
  /// In place of that, for a plain click on one.
  void clicked(std::size_t position);
  void group_clicked(const std::string& name);

 private:
  QWidget* make_tools();
  void take_click(const Target& target, bool adds);

  std::shared_ptr<const Chart> chart_ = std::make_shared<const Chart>();
  Viewpoint viewpoint_;
  BarView* bars_;
  PlotView* plot_;
};

}  // namespace opscope::gui
