#pragma once

#include <memory>
#include <stop_token>

#include "engine/backends/device.h"

namespace opscope {

/// This machine's CPU and, unless `only_cpu`, its GPUs, as workers with these options describe
/// them. Throws an InputError if the options cannot be met, and Stopped.
std::vector<DeviceInfo> list_local_devices(const DeviceOptions& options, bool only_cpu,
                                           const std::stop_token& stop);

/// One of those devices, with each back end in a worker process of its own. A worker is started
/// when it is first needed, and again after it has died. The device's and its kernels' functions
/// may throw WorkerDied and DeviceLost, and Stopped once `stop` is asked for. With `profiled`, the
/// workers keep out of the way of a profiler or a sanitizer.
std::unique_ptr<Device> open_in_workers(const DeviceInfo& info, const DeviceOptions& options,
                                        const std::stop_token& stop, bool profiled = false);

}  // namespace opscope
