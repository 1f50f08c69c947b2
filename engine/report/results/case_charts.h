#pragma once

#include "engine/analysis/run_analysis.h"
#include "engine/document/chart.h"

// The charts that have a bar for each case.
namespace opscope {

Chart time_chart(const RunAnalysis& analysis);
Chart throughput_chart(const RunAnalysis& analysis);
Chart bandwidth_chart(const RunAnalysis& analysis);

/// Groups `bars` by layer, in order of first appearance, and names their series.
Chart with_bars(Chart chart, const Run& run, std::vector<Bar> bars);

/// The name of each case's series, which is the same in all of the run's charts.
std::vector<std::string> series_names(const Run& run);

}  // namespace opscope
