#pragma once

#include <span>

#include "engine/document/chart.h"
#include "engine/document/table.h"
#include "engine/model/past_results.h"

namespace opscope {

/// "It became 1.20× slower at run 7 (3f2a9c1)."
std::string describe_steps(std::span<const TrendPoint> points);

Table trend_table(std::span<const TrendPoint> points);

/// Run after run, with a line for each device and a mark wherever the set-up changed or the time
/// stepped.
Chart trend_chart(const std::string& subject, const std::string& subtitle,
                  std::span<const TrendPoint> points);

}  // namespace opscope
