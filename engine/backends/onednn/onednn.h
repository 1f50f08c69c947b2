#pragma once

#include "engine/backends/cpu/cpu_device.h"

namespace opscope {

/// The implementations `onednn` and `onednn-unfused`. Throws an InputError if oneDNN cannot be had.
CpuLibrary load_onednn(const DeviceOptions& options);

}  // namespace opscope
