#pragma once

#include "engine/backends/cuda/gpu.h"
#include "engine/backends/device.h"

namespace opscope {

/// The `cuda` implementation: our own kernels, from kernels/cuda. Throws Unsupported.
std::unique_ptr<Kernel> plan_own_cuda(Gpu& gpu, const Problem& problem,
                                      const DeviceOptions& options);

/// The ops and dtypes that `plan_own_cuda` takes.
Coverage own_cuda_coverage();

}  // namespace opscope
