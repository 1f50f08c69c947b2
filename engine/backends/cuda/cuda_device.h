#pragma once

#include <memory>
#include <vector>

#include "engine/backends/cuda/gpu.h"
#include "engine/backends/device.h"

namespace opscope {

std::vector<ImplementationInfo> cuda_implementations();

std::unique_ptr<Device> make_cuda_device(std::unique_ptr<Gpu> gpu, DeviceInfo info,
                                         const DeviceOptions& options);

}  // namespace opscope
