#include "gui/charts/samples_plot.h"

#include "engine/base/units.h"
#include "gui/charts/theme.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

SamplesPlot::SamplesPlot() {
  setAccessibleName("Samples");
  setFixedHeight(150);
  setLocale(QLocale::c());
  setFocusPolicy(Qt::NoFocus);
  axisRect()->setMinimumMargins({4, 8, 8, 4});
  xAxis->setLabel("Samples by round");
  xAxis->grid()->setVisible(false);
  yAxis->ticker()->setTickCount(3);
}

void SamplesPlot::show_samples(const Result& result) {
  const Theme theme = Theme::of(palette());
  const TimeUnit unit = time_unit_for(result.timing->median_us);
  clearPlottables();
  clearItems();
  setBackground(theme.background);
  for (QCPAxis* axis : {xAxis, yAxis}) {
    axis->setBasePen(theme.shade(0.45));
    axis->setTickPen(theme.shade(0.45));
    axis->setSubTicks(false);
    axis->setTickLabelColor(theme.text);
    axis->setTickLabelFont(font());
    axis->setLabelColor(theme.shade(0.75));
    axis->setLabelFont(font());
    axis->grid()->setPen(theme.shade(0.12));
    axis->grid()->setZeroLinePen(Qt::NoPen);
  }

  QCPGraph* const dots = addGraph();
  dots->setLineStyle(QCPGraph::lsNone);
  dots->setScatterStyle({QCPScatterStyle::ssDisc, theme.highlight, 3});
  dots->setAdaptiveSampling(false);
  const auto ticker = QSharedPointer<QCPAxisTickerText>::create();
  double highest = 0;
  for (int number = 1; const Round& round : result.rounds) {
    const auto count = static_cast<double>(round.times_us.size());
    for (double i = 0.5; const float us : round.times_us) {
      dots->addData(number + 0.8 * (i++ / count - 0.5), us / unit.us);
      highest = std::max(highest, us / unit.us);
    }
    ticker->addTick(number, QString::number(number));
    ++number;
  }
  auto* const median = new QCPItemStraightLine(this);
  median->setPen(QPen(theme.shade(0.7), 1, Qt::DashLine));
  median->point1->setCoords(0, result.timing->median_us / unit.us);
  median->point2->setCoords(1, result.timing->median_us / unit.us);

  xAxis->setTicker(ticker);
  xAxis->setRange(0.5, static_cast<double>(result.rounds.size()) + 0.5);
  yAxis->setRange(0, 1.1 * highest);
  yAxis->setLabel(to_qt(unit.name));
  replot(rpQueuedReplot);
}

}  // namespace opscope::gui
