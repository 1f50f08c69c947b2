#pragma once

#include "gui/charts/chart_export.h"

class QWidget;

namespace opscope::gui {

/// Asks for a slide's title, whether it keeps the zoom, and for an image its size. Empty if
/// cancelled.
std::optional<ChartExport> ask_about_slide(QWidget* parent, const ChartExport& in_view,
                                           const ChartExport& whole, bool is_image);

}  // namespace opscope::gui
