#pragma once

#include <QByteArray>
#include <QSize>

#include "engine/report/chart.h"

namespace opscope::gui {

// Each gives the bytes of a file with the whole chart, on white.

inline constexpr int min_png_side = 200;
inline constexpr int max_png_side = 16384;

/// A size at which every row is legible and sharp.
QSize suggested_png_size(const Chart& chart);

/// Exactly `size`. The chart is scaled to suit it.
QByteArray chart_png(const Chart& chart, QSize size);
QByteArray chart_svg(const Chart& chart);
QByteArray chart_pdf(const Chart& chart);

}  // namespace opscope::gui
