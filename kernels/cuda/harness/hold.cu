#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/harness/hold.h"
#include "kernels/cuda/ptx.h"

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

__global__ void add_up_gaps(std::int64_t span, std::int64_t gap, HoldFlags* flags) {
  if (threadIdx.x != 0) {
    return;
  }
  std::int64_t in_gaps = 0;
  for (std::int64_t last = ptx::nanoseconds(), left = span; left > 0;) {
    const std::int64_t now = ptx::nanoseconds();
    const std::int64_t step = now - last > left ? left : now - last;
    in_gaps += step > gap ? step : 0;
    left -= step;
    last = now;
  }
  flags->lost_ns = in_gaps;
}

}  // namespace

void hold(const Queue& queue, HoldFlags* flags, std::int64_t patience) {
  launch(queue, 1, wait_for_release, flags, patience);
}

void find_gaps(const Queue& queue, std::int64_t span, std::int64_t gap, HoldFlags* flags) {
  launch(queue, 1, add_up_gaps, span, gap, flags);
}

}  // namespace opscope::cuda
