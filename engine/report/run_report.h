#pragma once

#include "engine/analysis/run_analysis.h"
#include "engine/document/prose.h"

namespace opscope {

// What all topics together say of a run.

Answer answer_for(const RunAnalysis& analysis);
/// Its state, its settings and its sums.
std::vector<Detail> run_details(const RunAnalysis& analysis);
/// For a terminal: its heading, the answer, the results, and each report that they allow.
std::string run_report(const Run& run);

}  // namespace opscope
