#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/harness/hold.h"

namespace opscope::cuda {
namespace {

__global__ void wait_for_release(HoldFlags* flags, std::int64_t patience) {
  const std::int64_t start = clock64();
  while (threadIdx.x == 0 && flags->released == 0) {
    if (clock64() - start > patience) {
      flags->expired = 1;
      return;
    }
  }
}

__global__ void add_up_gaps(std::int64_t cycles, std::int64_t gap, HoldFlags* flags) {
  if (threadIdx.x != 0) {
    return;
  }
  std::int64_t in_gaps = 0;
  for (std::int64_t last = clock64(), left = cycles; left > 0;) {
    const std::int64_t now = clock64();
    // A block may go on in another multiprocessor, whose clock is behind.
    const std::int64_t step = now < last || now - last > left ? left : now - last;
    in_gaps += step > gap ? step : 0;
    left -= step;
    last = now;
  }
  flags->lost_cycles = in_gaps;
}

}  // namespace

void hold(const Queue& queue, HoldFlags* flags, std::int64_t patience) {
  launch(queue, 1, wait_for_release, flags, patience);
}

void find_gaps(const Queue& queue, std::int64_t cycles, std::int64_t gap, HoldFlags* flags) {
  launch(queue, 1, add_up_gaps, cycles, gap, flags);
}

}  // namespace opscope::cuda
