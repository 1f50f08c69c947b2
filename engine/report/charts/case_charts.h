#pragma once

#include "engine/analysis/speedup.h"
#include "engine/report/chart.h"

// The charts that have a bar for each case.
namespace opscope {

Chart time_chart(const Run& run);
Chart throughput_chart(const Run& run);
Chart bandwidth_chart(const Run& run);
Chart speedup_chart(const Run& run, const Speedup& speedup);

/// The name of each case's series, which is the same in all of the run's charts.
std::vector<std::string> series_names(const Run& run);

}  // namespace opscope
