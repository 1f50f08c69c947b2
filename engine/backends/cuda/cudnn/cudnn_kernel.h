#pragma once

#include <memory>

#include "engine/backends/cuda/cudnn/cudnn_recipe.h"
#include "engine/backends/cuda/library_gpu.h"
#include "engine/backends/device.h"

namespace opscope::cudnn {

/// A kernel whose candidates are the plans of the recipe's main step. `gpu` must outlive it.
/// Throws Unsupported.
std::unique_ptr<Kernel> make_kernel(LibraryGpu& gpu, const Problem& problem, Recipe recipe,
                                    const DeviceOptions& options);

}  // namespace opscope::cudnn
