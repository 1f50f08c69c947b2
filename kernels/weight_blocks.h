#pragma once

// Where ggml's blocks keep each part of a weight, for our kernels. docs/formats.md has the
// formats, and the reference has decoders of its own.

#include <cstdint>

#include "kernels/transformer_shapes.h"

namespace opscope {

/// Where a block's f16 scale is. mxfp4 has a power of two in its first byte instead.
constexpr int scale_place(WeightFormat format) {
  return format == WeightFormat::q6_k ? 208 : 0;
}

/// Where q4_k has the f16 scale of its minima.
inline constexpr int minimum_scale_place = 2;

/// What a code of `block_code` is when it stands for 0.
constexpr int zero_code(WeightFormat format) {
  switch (format) {
    case WeightFormat::q4_0:
      return 8;
    case WeightFormat::q8_0:
      return 128;
    case WeightFormat::q6_k:
      return 32;
    default:
      return 0;
  }
}

/// The unsigned code of weight i.
template <WeightFormat Format>
constexpr int block_code(const std::uint8_t* block, int i) {
  if constexpr (Format == WeightFormat::q8_0) {
    return block[2 + i] ^ 128;
  } else if constexpr (Format == WeightFormat::q4_k) {
    return block[16 + i / 64 * 32 + i % 32] >> (i / 32 % 2 * 4) & 15;
  } else if constexpr (Format == WeightFormat::q6_k) {
    const int low = block[i / 128 * 64 + i % 64] >> (i / 64 % 2 * 4) & 15;
    const int high = block[128 + i / 128 * 32 + i % 32] >> (i / 32 % 4 * 2) & 3;
    return high << 4 | low;
  } else {
    return block[(Format == WeightFormat::q4_0 ? 2 : 1) + i % 16] >> (i / 16 * 4) & 15;
  }
}

/// Twice the value of an mxfp4 code.
constexpr int doubled_mxfp4(int code) {
  const auto size = static_cast<int>(0xC8643210U >> (code % 8 * 4) & 15U);
  return code < 8 ? size : -size;
}

/// The small factors of one run. In q4_k they are its scale and its minimum, and in q6_k the scales
/// of its halves.
struct RunFactors {
  int first = 0;
  int second = 0;
};

constexpr RunFactors run_factors(WeightFormat format, const std::uint8_t* block, int run) {
  if (format == WeightFormat::q6_k) {
    return {(block[192 + 2 * run] ^ 128) - 128, (block[193 + 2 * run] ^ 128) - 128};
  }
  const std::uint8_t* const own = block + 4 + run;
  if (run < 4) {
    return {own[0] & 63, own[4] & 63};
  }
  return {(own[4] & 15) | (own[-4] >> 6) << 4, own[4] >> 4 | (own[0] >> 6) << 4};
}

/// Calls `visit.operator()<Format>()` for a format of blocks.
template <class Visit>
void visit_block_format(WeightFormat format, const Visit& visit) {
  switch (format) {
    case WeightFormat::q4_0:
      return visit.template operator()<WeightFormat::q4_0>();
    case WeightFormat::q4_k:
      return visit.template operator()<WeightFormat::q4_k>();
    case WeightFormat::q6_k:
      return visit.template operator()<WeightFormat::q6_k>();
    case WeightFormat::mxfp4:
      return visit.template operator()<WeightFormat::mxfp4>();
    default:
      return visit.template operator()<WeightFormat::q8_0>();
  }
}

}  // namespace opscope
