#pragma once

#include <qcustomplot.h>

#include <memory>
#include <optional>

#include "engine/report/chart.h"
#include "gui/charts/theme.h"

namespace opscope::gui {

/// What lies under the pointer.
struct Hit {
  std::optional<std::size_t> position;
  std::string text;  ///< For what is not a case.
};

/// Draws one of the engine's charts: the heading and legend here, the data in a subclass. Distances
/// down the chart are in pixels.
class ChartPlot : public QCustomPlot {
 public:
  /// The kind of plot that the chart needs, showing it.
  static std::unique_ptr<ChartPlot> make(Chart chart);

  /// For a chart of the same kind.
  virtual void set_chart(Chart chart) { chart_ = std::move(chart); }
  const Chart& chart() const { return chart_; }

  /// Lays the chart out for the viewport, scrolled down by `offset`. Call before a repaint.
  void arrange(const Theme& theme, int offset, std::optional<std::size_t> selected);

  /// By `factor`, about a place in the axis rectangle. Bars keep their left end and their rows.
  void zoom(double factor, QPoint place);
  void reset_zoom() { shown_ = {0, 0, 1, 1}; }

  // These hold after `arrange`.
  int visible_height() const { return axisRect()->height(); }
  /// The height that the data needs if nothing is squeezed. 0 if any will do.
  virtual int content_height() const { return 0; }
  virtual Hit hit_at(QPoint point) const = 0;
  /// How far down a case is, if the chart scrolls and has it.
  virtual std::optional<int> depth_of(std::size_t /*position*/) const { return std::nullopt; }

 protected:
  static constexpr int side_margin = 12;

  ChartPlot();

  /// An empty plottable for the series.
  virtual QCPAbstractPlottable* add_series(std::size_t series, const Theme& theme) = 0;
  virtual void arrange_data(const Theme& theme, int offset,
                            std::optional<std::size_t> selected) = 0;
  /// Settles the axis rectangle, so that pixels can be reckoned with.
  void update_layout();
  /// Gives the axis a scale, and of `whole` the part that the zoom leaves.
  void show_range(QCPAxis& axis, QCPRange whole, bool logarithmic);

 private:
  void arrange_heading(const Theme& theme);
  void arrange_legend(const Theme& theme);

  Chart chart_;
  QRectF shown_{0, 0, 1, 1};  ///< As shares of the whole ranges, from their lower ends.
  QCPTextElement* title_;
  QCPTextElement* subtitle_;
  QCPLayoutGrid* legend_row_;
};

}  // namespace opscope::gui
