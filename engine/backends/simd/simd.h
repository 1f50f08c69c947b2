#pragma once

#include "engine/backends/cpu/cpu_device.h"

namespace opscope {

/// The implementation `simd`: our own kernels, from kernels/cpu.
CpuLibrary load_simd(const DeviceOptions& options);

}  // namespace opscope
