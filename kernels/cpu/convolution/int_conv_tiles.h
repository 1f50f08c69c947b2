#pragma once

// What the passes of the integer convolution share.

#include <omp.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/conv_shape.h"
#include "kernels/cpu/convolution/int_gemm.h"
#include "kernels/cpu/convolution/patches.h"
#include "kernels/cpu/parallel.h"

namespace opscope::cpu {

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

  /// The place of the high bytes of the `count` elements at `elements`. Operands that have none
  /// never touch it, so for them it takes no room.
  std::int64_t add_high_bytes(gemm::Operands operands, std::int64_t elements, std::int64_t count) {
    return operands == gemm::Operands::wrapped ? add<std::uint8_t>(count) : elements;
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

}  // namespace opscope::cpu
