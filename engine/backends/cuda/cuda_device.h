#pragma once

#include <memory>
#include <vector>

#include "engine/backends/cuda/library_gpu.h"
#include "engine/backends/device.h"

namespace opscope {

std::vector<ImplementationInfo> cuda_implementations();

std::unique_ptr<Device> make_cuda_device(std::unique_ptr<LibraryGpu> gpu, DeviceInfo info,
                                         const DeviceOptions& options);

}  // namespace opscope
