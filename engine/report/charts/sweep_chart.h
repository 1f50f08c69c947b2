#pragma once

#include "engine/report/chart.h"

namespace opscope {

/// Adds line charts of rate and time over each axis that the run sweeps, and heat maps for two.
void offer_sweep_charts(const Run& run, std::vector<ChartOffer>& offers);

}  // namespace opscope
