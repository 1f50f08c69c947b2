#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/harness/eviction.h"

namespace opscope::cuda {
namespace {

__global__ void read_zeros(FourWords* zeros, std::int64_t count) {
  unsigned seen = 0;
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    const FourWords words = load_once(zeros + i);
    seen |= words[0] | words[1] | words[2] | words[3];
  }
  // This never happens, but the compiler cannot know, and so must keep the loads.
  if (seen != 0) {
    zeros[0][0] = seen;
  }
}

}  // namespace

void read_through_cache(const Queue& queue, void* zeros, std::int64_t bytes) {
  const std::int64_t count = bytes / std::int64_t{sizeof(FourWords)};
  launch(queue, Thread::blocks_for(count), read_zeros, static_cast<FourWords*>(zeros), count);
}

}  // namespace opscope::cuda
