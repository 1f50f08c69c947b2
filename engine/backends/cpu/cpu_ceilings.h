#pragma once

#include "engine/backends/device.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope {

/// With the device's threads. Main memory is left out unless `room` has four times the caches'
/// bytes.
Ceilings measure_cpu_ceilings(Device& cpu, cpu::DotStep step, const std::vector<Dtype>& dtypes,
                              std::int64_t room);

/// What one core can keep in L2 and L3 together. A virtual machine may report too little, so it is
/// at least 32 MiB.
std::int64_t cache_bytes_of_a_core();

}  // namespace opscope
