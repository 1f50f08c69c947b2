#pragma once

#include <cstdint>

namespace opscope {

/// Values centred on zero, except for `constant` and `positive`.
struct Distribution {
  enum class Kind : std::uint8_t {
    constant,          ///< Always `scale`.
    integers,          ///< Uniform in [-scale, scale], rounded to whole numbers.
    positive,          ///< Uniform in [0, scale).
    uniform,           ///< In [-scale, scale].
    normal,            ///< Standard deviation `scale`.
    truncated_normal,  ///< The same, drawn again beyond two standard deviations.
  };

  /// Elements are drawn in blocks. Each has its own key, which keeps the counters within 32 bits.
  static constexpr std::uint32_t block_size = 2048;
  /// A block replaces its truncated values, in order, from batches of this many normals.
  static constexpr std::uint32_t spare_size = 128;

  Kind kind = Kind::uniform;
  float scale = 1;

  /// Whether an integer type gets it scaled by the largest magnitude drawn.
  constexpr bool is_quantized() const {
    return kind != Kind::constant && kind != Kind::integers && kind != Kind::positive;
  }
};

/// The largest magnitude that a fill scales to, in an integer of `bytes`.
constexpr float fill_limit(std::int64_t bytes) {
  return bytes == 1 ? 127 : 32767;
}

}  // namespace opscope
