#pragma once

#include "engine/backends/device.h"

namespace opscope {

/// The GFLOP/s of the fastest launch of a case, on zeros, on which chips run fastest. 0 if the
/// device cannot run it.
double best_gflops(Device& device, const std::string& key);

}  // namespace opscope
