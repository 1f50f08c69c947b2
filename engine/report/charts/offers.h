#pragma once

#include "engine/analysis/run_analysis.h"
#include "engine/report/chart.h"

namespace opscope {

/// Time, throughput and bandwidth, then its roofline and those of its studies, sweeps, networks,
/// passes and speed-ups.
std::vector<ChartOffer> offer_charts(const RunAnalysis& analysis);

/// The number of the one to show first: the first headline, else the times.
std::size_t headline_of(const std::vector<ChartOffer>& offers);

}  // namespace opscope
