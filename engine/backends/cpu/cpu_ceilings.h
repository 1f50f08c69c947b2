#pragma once

#include "engine/backends/device.h"

namespace opscope {

/// With the device's threads.
Ceilings measure_cpu_ceilings(Device& cpu, const std::vector<Dtype>& dtypes);

/// The memory that measuring them takes.
std::int64_t cpu_ceilings_bytes(std::int64_t threads);

/// What one core can keep in L2 and L3 together. A virtual machine may report too little, so it is
/// at least 32 MiB.
std::int64_t cache_bytes_of_a_core();

}  // namespace opscope
