#pragma once

// Attention and the norms, whose graphs NVIDIA's cudnn-frontend builds.

#include "engine/backends/cuda/cudnn/cudnn_engines.h"
#include "engine/backends/cuda/gpu/gpu_kernel.h"
#include "engine/model/set_up/device_info.h"

namespace opscope::cudnn {

/// Empty in a build without cudnn-frontend.
Coverage frontend_coverage();

/// The engines that the heuristics offer, best first. Throws Unsupported if there is none.
std::vector<std::string> frontend_offers(const Problem& problem, const Target& target);

/// The first few of them that can be built. Throws Unsupported if there is none.
std::vector<cuda::Candidate> frontend_plans(const Problem& problem, const Target& target,
                                            const DeviceOptions& options);

}  // namespace opscope::cudnn
