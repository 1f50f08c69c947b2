#pragma once

// One core waits for memory far longer than it needs to, unless it asks early. These ask. An
// address past a tensor's end does no harm.

#include <cstdint>

namespace opscope::cpu {

inline constexpr std::int64_t cache_line = 64;

/// How far ahead of a stream to ask.
inline constexpr std::int64_t prefetch_distance = 2048;

/// Into the L1 cache.
[[gnu::always_inline]] inline void prefetch_near(const void* place, std::int64_t bytes_on) {
  __builtin_prefetch(static_cast<const char*>(place) + bytes_on, 0, 3);
}

/// Into the L2 cache.
[[gnu::always_inline]] inline void prefetch_far(const void* place, std::int64_t bytes_on) {
  __builtin_prefetch(static_cast<const char*>(place) + bytes_on, 0, 2);
}

/// Brings a range into the L2 cache a little at each step of a loop that computes something else.
class Lookahead {
 public:
  /// If there are fewer steps than cache lines, the rest of the range is left.
  Lookahead(const void* first, std::int64_t bytes, std::int64_t steps)
      : next_(static_cast<const char*>(first)),
        stride_(bytes < steps * cache_line ? (bytes + steps - 1) / steps : cache_line) {}

  [[gnu::always_inline]] void step() {
    prefetch_far(next_, 0);
    next_ += stride_;
  }

 private:
  const char* next_;
  std::int64_t stride_;
};

}  // namespace opscope::cpu
