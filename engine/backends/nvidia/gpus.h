#pragma once

#include <memory>
#include <vector>

#include "engine/backends/device.h"

namespace opscope {

/// Each GPU. If there is none, one unusable entry "cuda" says why.
std::vector<DeviceInfo> list_gpus();

std::unique_ptr<Device> open_gpu(const DeviceInfo& info, const DeviceOptions& options);

}  // namespace opscope
