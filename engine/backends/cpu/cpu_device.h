#pragma once

#include <memory>

#include "engine/backends/device.h"

namespace opscope {

/// One per physical core, within the affinity mask, the container's quota and OMP_NUM_THREADS.
int default_threads();

/// Holds oneDNN and our kernels to "sse4", "avx2" or "avx512". Call it once, before anything else
/// here. Throws an InputError if the CPU lacks it.
void limit_cpu_isa(std::string_view name);

DeviceInfo cpu_device_info();
std::unique_ptr<Device> open_cpu_device(const DeviceOptions& options);

}  // namespace opscope
