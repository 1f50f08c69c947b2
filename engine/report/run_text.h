#pragma once

#include "engine/model/run.h"

namespace opscope {

/// A run for a terminal: its heading, the answer, the results, and each report that they allow.
std::string run_report(const Run& run);

}  // namespace opscope
