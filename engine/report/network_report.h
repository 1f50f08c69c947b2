#pragma once

#include "engine/analysis/network.h"
#include "engine/report/chart.h"

namespace opscope {

/// The totals, each network's layers, and what is left out. Empty if the run has no network.
std::string network_report(const Run& run);

/// "forward 12.3 ms, backward 25.0 ms, training step 37.3 ms".
std::string describe_totals(const NetworkSum& sum);
/// "53 conv_fwd, 49 relu".
std::string describe_coverage(const NetworkSum& sum);

/// Adds the totals and the layers' shares, if there is a network.
void offer_network_charts(std::span<const NetworkSum> sums, std::vector<ChartOffer>& offers);

}  // namespace opscope
