#pragma once

// Counter-based generators: a value depends on its seed and its number alone, so any thread, on
// any device, can compute any of them.

#include <cstdint>

namespace opscope {

/// SplitMix64's output number `index`.
constexpr std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15ULL;
  z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27U)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31U);
}

inline constexpr std::uint32_t first_mixer = 0x85EBCA6BU;
inline constexpr std::uint32_t second_mixer = 0xC2B2AE35U;

/// Cheap enough to vectorise: MurmurHash3's finaliser, keyed twice. Take `key` from `random_bits`.
constexpr std::uint32_t random_word(std::uint64_t key, std::uint32_t counter) {
  std::uint32_t x = counter + static_cast<std::uint32_t>(key);
  x = ((x ^ (x >> 16U)) * first_mixer) ^ static_cast<std::uint32_t>(key >> 32U);
  x = (x ^ (x >> 13U)) * second_mixer;
  return x ^ (x >> 16U);
}

}  // namespace opscope
