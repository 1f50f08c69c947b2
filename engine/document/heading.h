#pragma once

#include <functional>
#include <set>

#include "engine/document/chart.h"

namespace opscope {

using PlaceTest = std::function<bool(double x, double y)>;

/// For a chart that shows only some cases, or is to be drawn without the `hidden` series. Its
/// finding then names the foremost bar, point or tile that is left. What it said of all cases
/// becomes its remark, and is marked so.
/// `is_in_view` may leave out points too, and tiles by their centres.
void head_a_part(Chart& chart, const std::set<std::string>& hidden,
                 const PlaceTest& is_in_view = {});

}  // namespace opscope
