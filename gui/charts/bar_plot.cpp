#include "gui/charts/bar_plot.h"

#include <algorithm>
#include <cmath>

#include "engine/base/units.h"
#include "engine/report/palette.h"
#include "gui/text.h"

namespace opscope::gui {
namespace {

constexpr int max_row_height = 34;
constexpr int text_gap = 6;
constexpr double bar_width = 0.84;  ///< Of a row.

}  // namespace

BarPlot::BarPlot() {
  yAxis->setRangeReversed(true);
  yAxis->setNumberFormat("f");  // Or a name like "x2e+3" is set as a power of ten.
  yAxis->setTickLength(0);
  yAxis->grid()->setVisible(false);
}

void BarPlot::set_chart(Chart shown) {
  ChartPlot::set_chart(std::move(shown));
  rows_.clear();
  const auto has_several = [](const BarGroup& group) { return group.bars.size() > 1; };
  const double gap = std::ranges::any_of(chart().groups, has_several) ? 0.5 : 0.1;
  total_rows_ = gap;
  for (const BarGroup& group : chart().groups) {
    for (const Bar& bar : group.bars) {
      rows_.push_back({&bar, total_rows_ + 0.5});
      total_rows_ += 1;
    }
    total_rows_ += gap;
  }
}

int BarPlot::content_height() const {
  return static_cast<int>(std::ceil(total_rows_ * min_row_height()));
}

const Bar* BarPlot::bar_at(QPoint point) const {
  const double depth = yAxis->pixelToCoord(point.y());
  const auto row = std::ranges::find_if(
      rows_, [&](const Row& candidate) { return std::abs(candidate.centre - depth) <= 0.5; });
  return row != rows_.end() && yAxis->range().contains(depth) ? row->bar : nullptr;
}

std::optional<int> BarPlot::depth_of(std::size_t position) const {
  const auto row = std::ranges::find_if(
      rows_, [&](const Row& candidate) { return candidate.bar->position == position; });
  return row == rows_.end() ? std::nullopt : std::optional(qRound(row->centre * row_height_));
}

Hit BarPlot::hit_at(QPoint point) const {
  const Bar* const bar = bar_at(point);
  if (!bar) {
    return {};
  }
  double rest = xAxis->pixelToCoord(point.x());
  for (std::size_t series = 0; series < bar->parts.size(); rest -= bar->parts[series++]) {
    if (rest < bar->parts[series]) {
      return {bar->position, chart().series[series] + ": " + format_number(bar->parts[series])};
    }
  }
  return {bar->position,
          (bar->parts.empty() ? chart().series[bar->series] + ": " : "") + bar->text};
}

void BarPlot::arrange_data(const Theme& theme, int offset, std::optional<std::size_t> selected) {
  xAxis->setLabel(to_qt(chart().axis));
  arrange_labels();
  update_layout();

  const double height = std::max(visible_height(), 1);
  row_height_ =
      std::max<double>(std::min<double>(height / total_rows_, max_row_height), min_row_height());
  const double top =
      std::clamp(offset / row_height_, 0.0, std::max(total_rows_ - height / row_height_, 0.0));
  yAxis->setRange(top, top + height / row_height_);
  fit_value_axis();
  add_guides(theme, selected);
  for (const Row& row : rows_) {
    if (row.centre > top - 1 && row.centre < yAxis->range().upper + 1) {
      add_bar(row, theme);
    }
  }
}

QCPAbstractPlottable* BarPlot::add_series(std::size_t series, const Theme& /*theme*/) {
  auto* const bars = new QCPBars(yAxis, xAxis);
  bars->setBrush(series_brush(series));
  bars->setPen(Qt::NoPen);
  bars->setWidth(bar_width);
  return bars;
}

/// The margin is set by hand, since it would otherwise follow whichever labels are in view.
void BarPlot::arrange_labels() {
  const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
  int widest = 0;
  std::size_t first = 0;
  for (const BarGroup& group : chart().groups) {
    const QString label =
        fontMetrics().elidedText(to_qt(group.label), Qt::ElideMiddle, viewport().width() * 2 / 5);
    widest = std::max(widest, fontMetrics().horizontalAdvance(label));
    ticker->addTick((rows_[first].centre + rows_[first + group.bars.size() - 1].centre) / 2, label);
    first += group.bars.size();
  }
  yAxis->setTicker(ticker);
  axisRect()->setAutoMargins(QCP::msTop | QCP::msRight | QCP::msBottom);
  axisRect()->setMargins({widest + side_margin + text_gap, 0, 0, 0});
}

/// Leaves room for the text beside every bar. A wild interval runs off the edge rather than
/// shrinking all the bars.
void BarPlot::fit_value_axis() {
  double longest = chart().baseline.value_or(0);
  double shortest = chart().baseline.value_or(INFINITY);
  for (const Row& row : rows_) {
    longest = std::max(longest, row.bar->value.value_or(0));
    shortest = row.bar->value > 0 ? std::min(shortest, *row.bar->value) : shortest;
  }
  const bool logarithmic = chart().log_values && longest > 0;
  const double lower = logarithmic ? shortest / 2 : 0;
  const auto length = [&](double value) {
    return logarithmic ? std::log(std::max(value / lower, 1.0)) : value;
  };
  const double width = std::max(axisRect()->width(), 1);
  double upper = longest > 0 ? 1.05 * length(longest) : 1;
  for (const Row& row : rows_) {
    const int text = fontMetrics().horizontalAdvance(to_qt(row.bar->text)) + 2 * text_gap;
    upper = std::max(
        upper, length(std::min(row.bar->high, 1.5 * longest)) / std::max(1 - text / width, 0.3));
  }
  show_range(*xAxis, {lower, logarithmic ? lower * std::exp(upper) : upper}, logarithmic);
}

void BarPlot::add_bar(const Row& row, const Theme& theme) {
  const Bar& bar = *row.bar;
  const auto add_line = [&](QPointF from, QPointF to) {
    auto* const line = new QCPItemLine(this);
    line->setPen(theme.shade(0.85));
    line->start->setCoords(from);
    line->end->setCoords(to);
  };
  double start = 0;
  for (std::size_t series = 0; series < bar.parts.size(); start += bar.parts[series++]) {
    auto* const part = new QCPItemRect(this);
    part->setPen(Qt::NoPen);
    part->setBrush(series_brush(series));
    part->topLeft->setCoords(std::max(start, xAxis->range().lower), row.centre - bar_width / 2);
    part->bottomRight->setCoords(std::max(start + bar.parts[series], xAxis->range().lower),
                                 row.centre + bar_width / 2);
  }
  if (bar.value && bar.disturbed) {
    auto* const outline = new QCPItemRect(this);
    outline->setPen(QPen(series_brush(bar.series).color(), 1.5, Qt::DashLine));
    outline->topLeft->setCoords(xAxis->range().lower, row.centre - bar_width / 2);
    outline->bottomRight->setCoords(*bar.value, row.centre + bar_width / 2);
  } else if (bar.value && bar.parts.empty()) {
    static_cast<QCPBars*>(plottable(static_cast<int>(bar.series)))->addData(row.centre, *bar.value);
  }
  if (bar.high > bar.low) {
    add_line({bar.low, row.centre}, {bar.high, row.centre});
    for (const double end : {bar.low, bar.high}) {
      add_line({end, row.centre - 0.17}, {end, row.centre + 0.17});
    }
  }
  auto* const text = new QCPItemText(this);
  text->setText(to_qt(bar.text));
  text->setFont(font());
  text->setColor(bar.alarms ? QColor(alarm_colour) : theme.shade(bar.value ? 1 : 0.65));
  text->setBrush(theme.background);  // It hides a grid line, or an interval that runs off.
  text->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
  const double last = axisRect()->right() - fontMetrics().horizontalAdvance(text->text());
  text->position->setCoords(
      xAxis->pixelToCoord(
          std::min(xAxis->coordToPixel(std::max(bar.high, xAxis->range().lower)) + text_gap, last)),
      row.centre);
}

void BarPlot::add_guides(const Theme& theme, std::optional<std::size_t> selected) {
  if (const std::optional<int> depth = selected ? depth_of(*selected) : std::nullopt) {
    QColor tint = theme.highlight;
    tint.setAlpha(70);
    auto* const band = new QCPItemRect(this);
    band->setLayer("grid");
    band->setPen(Qt::NoPen);
    band->setBrush(tint);
    band->topLeft->setCoords(xAxis->range().lower, *depth / row_height_ - 0.55);
    band->bottomRight->setCoords(xAxis->range().upper, *depth / row_height_ + 0.55);
  }
  if (chart().baseline) {
    auto* const line = new QCPItemStraightLine(this);
    line->setPen(QPen(theme.shade(0.6), 1, Qt::DashLine));
    line->point1->setCoords(*chart().baseline, 0);
    line->point2->setCoords(*chart().baseline, 1);
  }
}

}  // namespace opscope::gui
