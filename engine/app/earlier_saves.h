#pragma once

#include "engine/document/prose.h"
#include "engine/history/history.h"

namespace opscope {

/// Puts first how a finished run's kernels stand to their last save and their best one, if the
/// history has earlier saves on the same cases.
void add_earlier_saves(const RunInfo& run, History& history, Answer& answer);

}  // namespace opscope
