#pragma once

#include "engine/report/topic.h"

namespace opscope {

/// "64x4096", with whatever else tells its case from the kernel's others.
std::string shape_title(const Run& run, const TunedShape& shape);
/// "On 64x4096, mine is fastest with BLOCK=32, at 1.20 ms." Empty if none has a time.
std::string best_words(const Run& run, const TunedShape& shape);
/// "best", "+12%", or why it has no time.
std::string standing_of(const TunedShape& shape, const TunedShape::Entry& entry);

/// A ranking, and for two parameters a heat map, for each of the first shapes.
void offer_tuning_charts(const RunAnalysis& analysis, std::vector<ChartOffer>& offers);

}  // namespace opscope
