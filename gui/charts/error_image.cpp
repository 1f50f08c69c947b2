#include "gui/charts/error_image.h"

#include <algorithm>

#include "engine/render/drawing/series_styles.h"

namespace opscope::gui {

QImage error_image(const ErrorPicture& picture, const Theme& theme, int width) {
  const auto rows = static_cast<int>(picture.rows.size());
  const auto columns = static_cast<int>(rows == 0 ? 0 : picture.rows.front().size());
  if (columns == 0) {
    return {};
  }
  const std::map<char, QColor> colours{{ErrorPicture::right, theme.shade(0.15)},
                                       {ErrorPicture::partly_wrong, QColor(0xE69F00)},
                                       {ErrorPicture::mostly_wrong, QColor(alarm_colour)}};
  QImage image(columns, rows, QImage::Format_RGB32);
  image.fill(theme.background);
  for (int y = 0; y < rows; ++y) {
    for (int x = 0; const char letter : picture.rows[y].substr(0, columns)) {
      image.setPixelColor(x++, y, colours.contains(letter) ? colours.at(letter) : theme.background);
    }
  }
  constexpr int largest_cell_px = 16;
  const int across = std::clamp(width / columns, 1, largest_cell_px);
  const int down = std::clamp(width / 2 / rows, across / 2 + 1, largest_cell_px);
  return image.scaled(columns * across, rows * down);
}

}  // namespace opscope::gui
