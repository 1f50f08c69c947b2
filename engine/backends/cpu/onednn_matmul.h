#pragma once

#include "engine/backends/device.h"

namespace opscope {

/// Any op of the matmul family. Throws Unsupported.
std::unique_ptr<Kernel> plan_onednn_matmul(const Problem& problem, const DeviceOptions& options);

}  // namespace opscope
