#pragma once

#include <QImage>

#include "engine/model/error_map.h"
#include "gui/charts/theme.h"

namespace opscope::gui {

inline constexpr const char* error_image_key =
    "Red is mostly wrong, orange partly wrong, and grey right.";

/// At most `width` pixels wide.
QImage error_image(const ErrorPicture& picture, const Theme& theme, int width);

}  // namespace opscope::gui
