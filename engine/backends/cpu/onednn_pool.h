#pragma once

#include "engine/backends/device.h"

namespace opscope {

/// `max_pool` and `avg_pool` of floats. Throws Unsupported.
std::unique_ptr<Kernel> plan_onednn_pool(const Problem& problem, const DeviceOptions& options);

}  // namespace opscope
