#pragma once

// What the passes of the integer convolution share.

#include <omp.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/conv_shape.h"
#include "kernels/cpu/int_gemm.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/patches.h"

namespace opscope::cpu {

/// The size of the fewest equal parts of `total` that are at most about `most`, as a multiple of
/// `multiple`.
constexpr std::int64_t even_part(std::int64_t total, std::int64_t most, std::int64_t multiple) {
  return round_up(divide_up(total, divide_up(total, most)), multiple);
}

/// Lays out the buffers of one thread, and finds them again.
class TileBuffers {
 public:
  explicit TileBuffers(std::int64_t jobs)
      : threads_(static_cast<int>(std::min<std::int64_t>(jobs, omp_get_max_threads()))) {}

  /// Returns the new buffer's place.
  template <class T>
  std::int64_t add(std::int64_t count) {
    const std::int64_t place = bytes_;
    bytes_ += round_up(count * std::int64_t{sizeof(T)}, 64);
    return place;
  }

  template <class T>
  T* get(void* workspace, int thread, std::int64_t place) const {
    return reinterpret_cast<T*>(static_cast<std::byte*>(workspace) + thread * bytes_ + place);
  }

  int threads() const { return threads_; }
  std::int64_t total_bytes() const { return threads_ * bytes_; }

 private:
  int threads_;
  std::int64_t bytes_ = 0;
};

/// Calls `work(thread, job)` for each job. Threads take the next as they come free.
template <class Work>
void run_jobs(std::int64_t jobs, int threads, const Work& work) {
  std::int64_t next = 0;
  share_out(threads, 1, threads, [&](int thread, std::int64_t /*begin*/, std::int64_t /*end*/) {
    while (true) {
      std::int64_t job = 0;
#pragma omp atomic capture
      job = next++;
      if (job >= jobs) {
        return;
      }
      work(thread, job);
    }
  });
}

}  // namespace opscope::cpu
