#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>

#include "kernels/arithmetic.h"

namespace opscope::cpu {

/// How many threads pay for a pass over `bytes`. Waking one costs about as much as 48 KB of work.
inline int threads_for(std::int64_t bytes) {
  return static_cast<int>(std::clamp<std::int64_t>(bytes / 48'000, 1, omp_get_max_threads()));
}

/// Cuts [0, count) at multiples of `grain` into one part for each of up to `threads` threads, and
/// calls `work(thread, begin, end)` for those that are not empty.
template <class Work>
void share_out(std::int64_t count, std::int64_t grain, int threads, const Work& work) {
  if (threads == 1) {
    work(0, 0, count);
    return;
  }
  const std::int64_t grains = divide_up(count, grain);
  // The team keeps its size, since OpenMP would otherwise end threads and start them again.
#pragma omp parallel for schedule(static, 1)
  for (int part = 0; part < threads; ++part) {
    const std::int64_t begin = grains * part / threads * grain;
    const std::int64_t end = std::min(grains * (part + 1) / threads * grain, count);
    if (begin < end) {
      work(part, begin, end);
    }
  }
}

}  // namespace opscope::cpu
