#pragma once

#include "engine/report/chart.h"

namespace opscope {

/// For text and attributes in HTML and SVG.
std::string escape_markup(std::string_view text);

/// A chart as an HTML figure with an SVG in it, drawn without Qt. html.cpp has its styles.
std::string chart_figure(const Chart& chart);

}  // namespace opscope
