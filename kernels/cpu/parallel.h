#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <vector>

#include "kernels/arithmetic.h"

namespace opscope::cpu {

/// How many threads pay for a pass over `bytes`. Waking one costs about as much as 48 KB of work.
inline int threads_for(std::int64_t bytes) {
  return static_cast<int>(std::clamp<std::int64_t>(bytes / 48'000, 1, omp_get_max_threads()));
}

/// The size of the fewest equal parts of `total` that are at most about `most`, as a multiple of
/// `multiple`.
constexpr std::int64_t even_part(std::int64_t total, std::int64_t most, std::int64_t multiple) {
  return round_up(divide_up(total, divide_up(total, most)), multiple);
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

/// Calls `work(thread, job)` for each job. A thread takes neighbouring jobs, the same in each call
/// so that its caches stay of use, and then helps those that have not finished.
template <class Work>
void run_jobs(std::int64_t jobs, int threads, const Work& work) {
  struct alignas(128) Share {
    std::atomic<std::int64_t> taken;
  };
  std::vector<Share> shares(threads);
  share_out(threads, 1, threads, [&](int thread, std::int64_t /*begin*/, std::int64_t /*end*/) {
    for (int turn = 0; turn < threads; ++turn) {
      const int owner = (thread + turn) % threads;
      const std::int64_t first = jobs * owner / threads;
      const std::int64_t count = jobs * (owner + 1) / threads - first;
      std::atomic<std::int64_t>& taken = shares[owner].taken;
      for (std::int64_t i = taken < count ? taken++ : count; i < count; i = taken++) {
        work(thread, first + i);
      }
    }
  });
}

}  // namespace opscope::cpu
