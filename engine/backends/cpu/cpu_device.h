#pragma once

#include <memory>

#include "engine/backends/device.h"

namespace opscope {

inline constexpr int max_threads = 1024;

/// One per physical core, within the affinity mask, the container's quota and OMP_NUM_THREADS.
int default_threads();

DeviceInfo cpu_device_info();
std::unique_ptr<Device> open_cpu_device(const DeviceOptions& options);

}  // namespace opscope
