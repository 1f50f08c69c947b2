#pragma once

#include "gui/charts/chart_plot.h"

namespace opscope::gui {

/// Draws a chart as horizontal bars, one to a row. Only the rows in view are built, so a repaint
/// costs the same however many there are.
class BarPlot final : public ChartPlot {
 public:
  BarPlot();

  void set_chart(Chart shown) override;
  int content_height() const override;
  const Bar* bar_at(QPoint point) const;
  Hit hit_at(QPoint point) const override;
  std::optional<int> depth_of(std::size_t position) const override;

 private:
  struct Row {
    const Bar* bar;
    double centre;  ///< In rows.
  };

  QCPAbstractPlottable* add_series(std::size_t series, const Theme& theme) override;
  void arrange_data(const Theme& theme, int offset, std::optional<std::size_t> selected) override;
  int min_row_height() const { return fontMetrics().height() + 3; }
  void arrange_labels();
  void fit_value_axis();
  void add_bar(const Row& row, const Theme& theme);
  void add_guides(const Theme& theme, std::optional<std::size_t> selected);

  std::vector<Row> rows_;
  double total_rows_ = 1;
  double row_height_ = 1;
};

}  // namespace opscope::gui
