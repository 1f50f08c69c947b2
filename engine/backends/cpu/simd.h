#pragma once

#include <memory>

#include "engine/backends/device.h"

namespace opscope {

/// Our own kernels, from kernels/cpu. Throws Unsupported.
std::unique_ptr<Kernel> plan_simd(const Problem& problem, const DeviceOptions& options);

/// The ops and dtypes that `plan_simd` takes.
Coverage simd_coverage();

}  // namespace opscope
