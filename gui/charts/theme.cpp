#include "gui/charts/theme.h"

#include <qcustomplot.h>

#include <cmath>

namespace opscope::gui {

Theme Theme::of(const QPalette& palette) {
  return {palette.color(QPalette::Active, QPalette::Base),
          palette.color(QPalette::Active, QPalette::Text),
          palette.color(QPalette::Active, QPalette::Highlight)};
}

QColor Theme::shade(double share) const {
  const auto mix = [&](float from, float to) {
    return std::lerp(from, to, static_cast<float>(share));
  };
  return QColor::fromRgbF(mix(background.redF(), text.redF()),
                          mix(background.greenF(), text.greenF()),
                          mix(background.blueF(), text.blueF()));
}

void Theme::apply(QCustomPlot& plot) const {
  plot.setBackground(background);
  for (QCPAxis* axis : {plot.xAxis, plot.yAxis}) {
    axis->setBasePen(shade(0.45));
    axis->setTickPen(shade(0.45));
    axis->setSubTicks(false);
    axis->setTickLabelColor(text);
    axis->setTickLabelFont(plot.font());
    axis->setLabelColor(shade(0.75));
    axis->setLabelFont(plot.font());
    axis->grid()->setPen(shade(0.12));
    axis->grid()->setZeroLinePen(Qt::NoPen);
  }
}

}  // namespace opscope::gui
