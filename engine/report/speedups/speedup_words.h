#pragma once

#include "engine/analysis/run_analysis.h"
#include "engine/document/prose.h"

// A speed-up in a newcomer's words.
namespace opscope {

std::string speedup_title(const Speedup& speedup);
/// "f32", or "separate ops".
std::string baseline_words(const Speedup& speedup);
/// What is compared, with what tells it from the other variants: "INT8 (onednn)".
std::string variant_words(const Run& run, const Speedup& speedup, const SpeedupVariant& variant);

/// "INT8 is 3.6× faster than f32 (geomean of 18)." The best variant comes first.
std::vector<std::string> speedup_sentences(const Run& run, const Speedup& speedup);

/// The same as figures, in that order.
std::vector<KeyFigure> speedup_figures(const Run& run, const Speedup& speedup);

/// The changes that the run has measured to be clearly faster.
void advise_on_speedups(const RunAnalysis& analysis, std::vector<std::string>& out);

/// False for one of opscope's own kernels.
bool can_be_deployed(const Run& run, const Speedup& speedup, const SpeedupVariant& variant);

}  // namespace opscope
