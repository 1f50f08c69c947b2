#pragma once

#include <cstdint>

#include "kernels/cuda/common/queue.h"

namespace opscope::cuda {

/// In host memory that the device has mapped. Clear the first two before each hold.
struct HoldFlags {
  volatile int released;          ///< The host sets it.
  volatile int expired;           ///< The device sets it, if it gave up waiting.
  volatile std::int64_t lost_ns;  ///< `find_gaps` sets it.
};

/// Keeps the queue's later work waiting until the release, or for at most `patience` clock cycles.
void hold(const Queue& queue, HoldFlags* flags, std::int64_t patience);

/// Spins for `span` ns, and counts how many of them passed in gaps of over `gap` ns.
/// Such a gap is a time slice that the GPU has given to another process.
void find_gaps(const Queue& queue, std::int64_t span, std::int64_t gap, HoldFlags* flags);

}  // namespace opscope::cuda
