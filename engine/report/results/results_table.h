#pragma once

#include "engine/analysis/run_analysis.h"
#include "engine/document/table.h"

namespace opscope {

/// One row for each case, measured or not, in the run's order.
Table results_table(const RunAnalysis& analysis);

/// Each distinct one once, with the numbers of the rows that it holds for.
std::string reasons_and_warnings(const Run& run);

}  // namespace opscope
