#pragma once

#include <set>

#include "engine/document/chart.h"

namespace opscope {

/// For a chart that shows only some cases, or is to be drawn without the `hidden` series. Its
/// finding then names the foremost bar, point or tile that is left. What it said of all cases
/// becomes its remark, and is marked so.
void head_a_part(Chart& chart, const std::set<std::string>& hidden);

}  // namespace opscope
