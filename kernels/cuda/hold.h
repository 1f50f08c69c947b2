#pragma once

#include <cstdint>

#include "kernels/cuda/queue.h"

namespace opscope::cuda {

/// In host memory that the device has mapped. Clear both before each hold.
struct HoldFlags {
  volatile int released;  ///< The host sets it.
  volatile int expired;   ///< The device sets it, if it gave up waiting.
};

/// Keeps the queue's later work waiting until the release, or for at most `patience` clock cycles.
void hold(const Queue& queue, HoldFlags* flags, std::int64_t patience);

}  // namespace opscope::cuda
