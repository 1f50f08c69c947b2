#include "gui/charts/chart_plot.h"

#include "gui/charts/bar_plot.h"
#include "gui/charts/line_plot.h"
#include "gui/text.h"

namespace opscope::gui {

std::unique_ptr<ChartPlot> ChartPlot::make(Chart chart) {
  std::unique_ptr<ChartPlot> plot;
  if (chart.x_axis.empty()) {
    plot = std::make_unique<BarPlot>();
  } else {
    plot = std::make_unique<LinePlot>();
  }
  plot->set_chart(std::move(chart));
  return plot;
}

ChartPlot::ChartPlot()
    : title_(new QCPTextElement(this)),
      subtitle_(new QCPTextElement(this)),
      legend_row_(new QCPLayoutGrid) {
  setAutoAddPlottableToLegend(false);
  setLocale(QLocale::c());
  plotLayout()->setRowSpacing(0);
  for (QCPLayoutElement* element :
       std::array<QCPLayoutElement*, 3>{legend_row_, subtitle_, title_}) {
    plotLayout()->insertRow(0);
    plotLayout()->addElement(0, 0, element);
    plotLayout()->setRowStretchFactor(0, 0.001);
  }
  title_->setMargins({0, 8, 0, 0});
  // Empty cells on both sides centre the legend, and keep its width from limiting the chart's.
  legend_row_->addElement(0, 0, new QCPLayoutElement(this));
  legend_row_->addElement(0, 1, legend);
  legend_row_->addElement(0, 2, new QCPLayoutElement(this));
  legend_row_->setColumnSpacing(0);
  legend_row_->setColumnStretchFactor(1, 0.001);
  legend->setBorderPen(Qt::NoPen);
  legend->setBrush(Qt::NoBrush);

  legend->setRowSpacing(1);
  legend->setMargins({side_margin, 2, side_margin, 0});
  axisRect()->setMinimumMargins({side_margin, 6, side_margin, 6});
}

void ChartPlot::arrange(const Theme& theme, int offset, std::optional<std::size_t> selected) {
  clearPlottables();
  clearItems();
  theme.apply(*this);
  arrange_heading(theme);
  arrange_legend(theme);
  arrange_data(theme, offset, selected);
}

void ChartPlot::zoom(double factor, QPoint place) {
  const QRect area = axisRect()->rect();
  const double size = std::clamp(shown_.width() / factor, 1e-4, 1.0);
  const auto start = [&](double from, double share) {
    return std::clamp(from + (shown_.width() - size) * std::clamp(share, 0.0, 1.0), 0.0, 1 - size);
  };
  const double across =
      chart_.x_axis.empty() ? 0 : static_cast<double>(place.x() - area.left()) / area.width();
  shown_ = {start(shown_.x(), across),
            start(shown_.y(), static_cast<double>(area.bottom() - place.y()) / area.height()), size,
            size};
}

void ChartPlot::show_range(QCPAxis& axis, QCPRange whole, bool logarithmic) {
  const auto at = [&](double share) {
    return logarithmic ? whole.lower * std::pow(whole.upper / whole.lower, share)
                       : std::lerp(whole.lower, whole.upper, share);
  };
  const double from = &axis == xAxis ? shown_.x() : shown_.y();
  const QCPRange range(at(from), at(from + shown_.width()));
  axis.setScaleType(logarithmic ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
  // Within a decade, powers of ten would leave the axis nearly bare.
  const bool has_decades = logarithmic && range.upper > 10 * range.lower;
  axis.setTicker(has_decades ? QSharedPointer<QCPAxisTickerLog>::create()
                             : QSharedPointer<QCPAxisTicker>::create());
  axis.setNumberFormat("g");
  axis.setRange(range);
}

void ChartPlot::update_layout() {
  plotLayout()->setOuterRect(viewport());
  for (const auto phase :
       {QCPLayoutElement::upPreparation, QCPLayoutElement::upMargins, QCPLayoutElement::upLayout}) {
    plotLayout()->update(phase);
  }
}

void ChartPlot::arrange_heading(const Theme& theme) {
  const auto show = [&](QCPTextElement& line, const std::string& text, const QFont& type,
                        const QColor& colour) {
    line.setFont(type);
    line.setTextColor(colour);
    line.setText(QFontMetrics(type).elidedText(to_qt(text), Qt::ElideRight,
                                               viewport().width() - 2 * side_margin));
  };
  QFont bold = font();
  bold.setBold(true);
  show(*title_, chart_.title, bold, theme.text);
  show(*subtitle_, chart_.subtitle, font(), theme.shade(0.75));
}

void ChartPlot::arrange_legend(const Theme& theme) {
  constexpr std::size_t most_in_legend = 16;
  int widest = 1;
  for (const std::string& name : chart_.series) {
    widest = std::max(widest, fontMetrics().horizontalAdvance(to_qt(name)) + 36);
  }
  const std::size_t guides = chart_.guides();
  const bool wanted = chart_.series.size() > guides + 1;
  legend->clearItems();
  legend->setVisible(wanted);
  legend->setFont(font());
  legend->setIconSize(14, fontMetrics().height() + 2);  // An entry is clipped to its icon's height.
  legend->setTextColor(theme.text);
  legend->setFillOrder(QCPLayoutGrid::foColumnsFirst);
  legend->setWrap(std::max((viewport().width() - 2 * side_margin) / widest, 1));
  for (std::size_t series = 0; series < chart_.series.size(); ++series) {
    QCPAbstractPlottable* const added = add_series(series, theme);
    added->setName(to_qt(chart_.series[series]));
    if (wanted && series + guides < chart_.series.size() && series < most_in_legend) {
      added->addToLegend();
    }
  }
}

}  // namespace opscope::gui
