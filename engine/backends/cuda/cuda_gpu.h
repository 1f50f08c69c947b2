#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>

#include "engine/backends/cuda/gpu.h"

namespace opscope {

/// Unless `status` is success, throws std::runtime_error, or OutOfMemory.
void check_cuda(cudaError_t status, std::string_view doing);

/// Makes GPU number `index` the calling thread's device.
std::unique_ptr<Gpu> open_cuda_gpu(int index);

}  // namespace opscope
