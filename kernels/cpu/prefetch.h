#pragma once

// One core waits for memory far longer than it needs to, unless it asks early. These ask. An
// address past a tensor's end does no harm.

#include <cstdint>

namespace opscope::cpu {

inline constexpr std::int64_t cache_line = 64;

/// How far ahead of a stream to ask.
inline constexpr std::int64_t prefetch_distance = 2048;

/// Its cores fetch ahead by themselves in other ways than Intel's.
inline bool is_amd() {
  return __builtin_cpu_is("amd");
}

/// How a core reads a long range of main memory fastest.
enum class Streams : std::uint8_t { one, several };

/// One stream is a third faster on AMD's Zen 5, and several are on Intel's Skylake.
inline Streams best_streams() {
  return is_amd() ? Streams::one : Streams::several;
}

/// Into the L1 cache.
[[gnu::always_inline]] inline void prefetch_near(const void* place, std::int64_t bytes_on) {
  __builtin_prefetch(static_cast<const char*>(place) + bytes_on, 0, 3);
}

/// For a loop that has `Streams::one`, and now reads `Bytes` at `place`.
template <std::int64_t Bytes>
[[gnu::always_inline]] inline void prefetch_stream(const void* place) {
#pragma GCC unroll 16
  for (std::int64_t at = 0; at < Bytes; at += cache_line) {
    prefetch_near(place, 2 * prefetch_distance + at);
  }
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
