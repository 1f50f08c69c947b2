#pragma once

#include "engine/backends/cuda/gpu/gpu.h"
#include "engine/backends/plugins/arena.h"

namespace opscope {

/// For a plug-in on the GPU with this number.
std::unique_ptr<Arena> make_gpu_arena(std::shared_ptr<Gpu> gpu, int index);

}  // namespace opscope
