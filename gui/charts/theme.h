#pragma once

#include <QPalette>
#include <QWidget>
#include <cmath>
#include "engine/render/drawing/layout.h"

namespace opscope::gui {

struct Theme {
  QColor background;
  QColor text;
  QColor highlight;

  static Theme of(const QPalette& palette) {
    return {palette.color(QPalette::Active, QPalette::Base),
            palette.color(QPalette::Active, QPalette::Text),
            palette.color(QPalette::Active, QPalette::Highlight)};
  }

  /// `share` of the way from the background to the text.
  QColor shade(double share) const {
    const auto mix = [&](float from, float to) {
      return std::lerp(from, to, static_cast<float>(share));
    };
    return QColor::fromRgbF(mix(background.redF(), text.redF()),
                            mix(background.greenF(), text.greenF()),
                            mix(background.blueF(), text.blueF()));
  }
};

/// In the widget's colours and font.
inline Sheet sheet_of(const QWidget& widget, QSize room) {
  const Theme theme = Theme::of(widget.palette());
  const QSizeF size = room.expandedTo({280, 150});
  return {size.width(),
          size.height(),
          static_cast<double>(QFontInfo(widget.font()).pixelSize()),
          theme.background.rgb() & RGB_MASK,
          theme.text.rgb() & RGB_MASK,
          theme.highlight.rgb() & RGB_MASK,
          true};
}

}  // namespace opscope::gui
