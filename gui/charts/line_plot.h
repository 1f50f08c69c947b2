#pragma once

#include "gui/charts/chart_plot.h"

namespace opscope::gui {

/// Draws a chart's lines, their intervals and its marks.
class LinePlot final : public ChartPlot {
 public:
  Hit hit_at(QPoint point) const override;

 private:
  QCPAbstractPlottable* add_series(std::size_t series, const Theme& theme) override;
  void arrange_data(const Theme& theme, int offset, std::optional<std::size_t> selected) override;
  void fit_axes();
  void label_x_axis();
  void add_points(std::size_t series, const Theme& theme, std::optional<std::size_t> selected);
  void name_guides(const Theme& theme);
  void add_marks(const Theme& theme);
};

}  // namespace opscope::gui
