#include "kernels/cuda/hold.h"
#include "kernels/cuda/threads.h"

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

}  // namespace

void hold(const Queue& queue, HoldFlags* flags, std::int64_t patience) {
  launch(queue, 1, wait_for_release, flags, patience);
}

}  // namespace opscope::cuda
