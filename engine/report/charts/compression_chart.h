#pragma once

#include "engine/report/chart.h"

namespace opscope {

/// Adds compression against error, if the run encodes rows at several bit widths.
void offer_compression_chart(const Run& run, std::vector<ChartOffer>& offers);

}  // namespace opscope
