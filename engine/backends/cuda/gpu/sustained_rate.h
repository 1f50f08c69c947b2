#pragma once

#include <string>

#include "engine/backends/device.h"

namespace opscope {

/// The GFLOP/s of a case's best stretch in a tenth of a second of launches, on random data: a GPU
/// needs that long to settle its clock, and draws less power on zeros. 0 if it cannot run the case.
double sustained_gflops(Device& device, const std::string& key);

}  // namespace opscope
