#pragma once

#include <QPalette>
#include <cmath>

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

}  // namespace opscope::gui
