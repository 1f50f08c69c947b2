#pragma once

#include <QBrush>
#include <QPalette>

class QCustomPlot;

namespace opscope::gui {

struct Theme {
  QColor background;
  QColor text;
  QColor highlight;

  static Theme of(const QPalette& palette);
  /// For files, whatever the window looks like.
  static Theme paper();

  /// `share` of the way from the background to the text.
  QColor shade(double share) const;
  /// Colours the background and the two main axes.
  void apply(QCustomPlot& plot) const;
};

/// The engine's colours; then the same, patterned.
QBrush series_brush(std::size_t series);

}  // namespace opscope::gui
