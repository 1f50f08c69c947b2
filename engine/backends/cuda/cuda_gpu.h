#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <string_view>

#include "engine/backends/cuda/library_gpu.h"

namespace opscope {

/// Unless `status` is success, throws std::runtime_error, or OutOfMemory.
void check_cuda(cudaError_t status, std::string_view doing);

int device_attribute(cudaDeviceAttr which, int index);
std::string pci_bus_id(int index);

/// Makes GPU number `index` the calling thread's device.
std::unique_ptr<LibraryGpu> open_cuda_gpu(int index);

/// Without NVIDIA's libraries.
std::unique_ptr<Gpu> open_plain_gpu(int index);

}  // namespace opscope
