#pragma once

#include <cstdint>

#include "kernels/dtype.h"

namespace opscope::cpu {

/// Values centred on zero, except for `constant`.
struct Distribution {
  enum class Kind : std::uint8_t {
    constant,          ///< Always `scale`.
    integers,          ///< Whole numbers in [-scale, scale].
    uniform,           ///< In [-scale, scale].
    normal,            ///< Standard deviation `scale`.
    truncated_normal,  ///< The same, drawn again beyond two standard deviations.
  };
  Kind kind = Kind::uniform;
  float scale = 1;
};

/// Writes `count` elements. Element i depends on `seed` and i alone, whatever the thread count.
/// Integer types get continuous distributions quantized symmetrically by the largest magnitude
/// drawn, as MXNet does: to ±127 for the 8-bit types (u8 adds 128) and ±32767 for wider ones.
void fill(const Distribution& distribution, std::uint64_t seed, Dtype dtype, void* data,
          std::int64_t count);

/// Output number `index` of a 64-bit counter-based generator (SplitMix64).
constexpr std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15ULL;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31U);
}

}  // namespace opscope::cpu
