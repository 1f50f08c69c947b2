#pragma once

#include "engine/backends/cpu/cpu_device.h"

namespace opscope {

/// Our own kernels, from kernels/cpu: the implementations `simd` and `simd-q8`.
CpuLibrary simd_library(cpu::DotStep step);
/// With the best step that the options allow.
CpuLibrary load_simd(const DeviceOptions& options);

}  // namespace opscope
