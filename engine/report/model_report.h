#pragma once

#include "engine/analysis/token_rates.h"
#include "engine/report/chart.h"

namespace opscope {

/// "11.2 tokens/s", or for a prefill "1.93 s to the first token".
std::string describe_rate(const TokenRate& rate);
/// "weights 4.21 GiB and cache 512 MiB: they fit in 22.0 GiB".
std::string describe_memory(const TokenRate& rate);

/// A table of the models' phases. Empty if the run has none.
std::string model_report(const Run& run);

/// Adds the rates, the times to the first token and where the time goes, if there is a model.
void offer_model_charts(const std::vector<TokenRate>& rates, std::vector<ChartOffer>& offers);

}  // namespace opscope
