#pragma once

#include <span>

#include "engine/document/chart.h"
#include "engine/document/table.h"
#include "engine/model/past_results.h"

namespace opscope {

Table trend_table(std::span<const TrendPoint> points);

/// Run after run, with a line for each device and a mark wherever the set-up changed.
Chart trend_chart(const Case& one, std::span<const TrendPoint> points);

}  // namespace opscope
