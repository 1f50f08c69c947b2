#pragma once

#include "engine/backends/cuda/gpu/gpu_kernel.h"
#include "engine/backends/device.h"

namespace opscope {

/// The `cuda` implementation: our own kernels, from kernels/cuda. It has the candidates within the
/// workspace limit, or only `options.algorithm` if that is set. Throws Unsupported.
GpuRecipe recipe_for_our_kernels(const cuda::Queue& queue, const Problem& problem,
                                 const DeviceOptions& options);

ImplementationInfo describe_our_kernels();

}  // namespace opscope
