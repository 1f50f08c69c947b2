#pragma once

#include <algorithm>
#include <cstdint>

namespace opscope {

inline constexpr int max_shift = 62;

/// An exact sum as an s16 mantissa: divided by 2^shift, ties toward +∞, and clamped.
/// |sum| must be below 2⁶².
constexpr std::int16_t to_mantissa(std::int64_t sum, int shift) {
  constexpr std::int64_t limit = 32768;
  const std::int64_t scaled =
      shift > 0 ? (sum + (std::int64_t{1} << (shift - 1))) >> shift
                : std::clamp(sum, -limit, limit) * (std::int64_t{1} << std::min(-shift, 16));
  return static_cast<std::int16_t>(std::clamp(scaled, -limit, limit - 1));
}

}  // namespace opscope
