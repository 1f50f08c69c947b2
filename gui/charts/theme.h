#pragma once

#include <QPalette>

class QCustomPlot;

namespace opscope::gui {

struct Theme {
  QColor background;
  QColor text;
  QColor highlight;

  static Theme of(const QPalette& palette);

  /// `share` of the way from the background to the text.
  QColor shade(double share) const;
  /// Colours the background and the two main axes.
  void apply(QCustomPlot& plot) const;
};

}  // namespace opscope::gui
