#pragma once

#include "engine/backends/cuda/gpu_kernel.h"
#include "engine/backends/device.h"

namespace opscope {

/// The `cuda` implementation: our own kernels, from kernels/cuda. It has the candidates within the
/// workspace limit, or only `options.algorithm` if that is set. Throws Unsupported.
GpuRecipe own_cuda_recipe(const cuda::Queue& queue, const Problem& problem,
                          const DeviceOptions& options);

/// The ops and dtypes that it takes.
Coverage own_cuda_coverage();

}  // namespace opscope
