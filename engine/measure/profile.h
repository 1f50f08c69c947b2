#pragma once

#include <span>

#include "engine/backends/device.h"
#include "engine/model/result.h"
#include "engine/model/set_up/settings.h"

namespace opscope {

/// For a profiler: prepares and checks each case, then launches it once inside a range that is
/// named by its key. Nothing is timed.
std::vector<Verdict> profile_cases(Device& device, std::span<const Case> cases,
                                   const RunSettings& settings);

}  // namespace opscope
