#pragma once

#include <cstdint>

#include "kernels/cuda/common/queue.h"

namespace opscope::cuda {

/// Reads `bytes` of zeros, which push everything else out of a cache that is smaller. Unlike a
/// write, that leaves no dirty lines for the next kernel to write back.
void read_through_cache(const Queue& queue, void* zeros, std::int64_t bytes);

}  // namespace opscope::cuda
