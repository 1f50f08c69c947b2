#pragma once

#include <qcustomplot.h>

#include <optional>
#include <vector>

#include "engine/report/chart.h"
#include "gui/charts/theme.h"

namespace opscope::gui {

/// Draws a chart as horizontal bars, one to a row. Only the rows in view are built, so a repaint
/// costs the same however many there are. Distances down the chart are in pixels.
class BarPlot : public QCustomPlot {
 public:
  explicit BarPlot(QWidget* parent = nullptr);

  void set_chart(Chart chart);
  const Chart& chart() const { return chart_; }

  /// Lays the chart out for the viewport, scrolled down by `offset`. Call before a repaint.
  void arrange(const Theme& theme, int offset, std::optional<std::size_t> selected);

  // These hold after `arrange`.
  int visible_height() const { return axisRect()->height(); }
  /// The height of all rows when none is squeezed.
  int content_height() const;
  const Bar* bar_at(QPoint point) const;
  /// How far down the middle of a case's row is, if it has one.
  std::optional<int> depth_of(std::size_t position) const;

 private:
  struct Row {
    const Bar* bar;
    double centre;  ///< In rows.
  };

  int min_row_height() const { return fontMetrics().height() + 3; }
  void arrange_heading(const Theme& theme);
  void arrange_legend(const Theme& theme);
  void arrange_labels();
  void fit_value_axis();
  void add_bar(const Row& row, const Theme& theme);
  void add_guides(const Theme& theme, std::optional<std::size_t> selected);

  Chart chart_;
  std::vector<Row> rows_;
  double total_rows_ = 1;
  double row_height_ = 1;
  QCPTextElement* title_;
  QCPTextElement* subtitle_;
  QCPLayoutGrid* legend_row_;
  std::vector<QCPBars*> series_;
};

}  // namespace opscope::gui
