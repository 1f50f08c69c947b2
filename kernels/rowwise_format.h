#pragma once

// Caffe2's fused row-wise quantization. A coded row is: the bit width; the number of unused slots;
// the row's minimum and maximum as little-endian f32; then the payload, in which element j has byte
// j mod B, from bit width · ⌊j / B⌋ up.

#include <bit>
#include <cstdint>
#include <optional>

#include "kernels/random.h"
#include "kernels/range.h"

namespace opscope {

struct RowwiseShape {
  static constexpr std::int64_t header_bytes = 10;

  std::int64_t rows = 1;
  std::int64_t cols = 1;
  int bits = 8;  ///< 1, 2, 4 or 8.

  constexpr int per_byte() const { return 8 / bits; }
  constexpr int top_code() const { return (1 << bits) - 1; }
  constexpr std::int64_t payload_bytes() const { return (cols + per_byte() - 1) / per_byte(); }
  constexpr std::int64_t row_bytes() const { return header_bytes + payload_bytes(); }
  constexpr int tail() const { return static_cast<int>(payload_bytes() * per_byte() - cols); }
};

/// Its bytes are put together one by one, so that a GPU can run the same code.
struct RowHeader : Range {
  static constexpr RowHeader read(const std::uint8_t* row) {
    return {{read_float(row + 2), read_float(row + 6)}};
  }

  /// A zero is written as +0, so that the bytes do not depend on the order of comparisons.
  constexpr void write(const RowwiseShape& shape, std::uint8_t* row) const {
    row[0] = static_cast<std::uint8_t>(shape.bits);
    row[1] = static_cast<std::uint8_t>(shape.tail());
    write_float(low + 0.0F, row + 2);
    write_float(high + 0.0F, row + 6);
  }

  constexpr float step(const RowwiseShape& shape) const {
    return static_cast<float>(padded_gap(shape));
  }
  constexpr float inverse_step(const RowwiseShape& shape) const {
    return static_cast<float>(1 / padded_gap(shape));
  }

 private:
  static constexpr float read_float(const std::uint8_t* bytes) {
    return std::bit_cast<float>(bytes[0] | bytes[1] << 8U | bytes[2] << 16U |
                                std::uint32_t{bytes[3]} << 24U);
  }

  static constexpr void write_float(float value, std::uint8_t* bytes) {
    for (unsigned i = 0; i < sizeof(float); ++i) {
      bytes[i] = static_cast<std::uint8_t>(std::bit_cast<std::uint32_t>(value) >> (8 * i));
    }
  }

  constexpr double padded_gap(const RowwiseShape& shape) const {
    return double{(high - low) / static_cast<float>(shape.top_code())} + 1e-8;
  }
};

/// The first row whose bit width or tail is not that of `shape`.
inline std::optional<std::int64_t> first_bad_header(const RowwiseShape& shape,
                                                    const std::uint8_t* coded) {
  for (std::int64_t row = 0; row < shape.rows; ++row, coded += shape.row_bytes()) {
    if (coded[0] != shape.bits || coded[1] != shape.tail()) {
      return row;
    }
  }
  return std::nullopt;
}

/// The seed of stochastic rounding. Empty for rounding to nearest.
using RoundingSeed = std::optional<std::uint64_t>;

/// What stochastic rounding adds to an element before the floor: the middle of one of 65,536 equal
/// parts of [0, 1). Two neighbouring columns share a random word.
constexpr float rounding_noise(std::uint64_t seed, std::int64_t row, std::int64_t column) {
  const std::uint32_t word =
      random_word(random_bits(seed, row), static_cast<std::uint32_t>(column / 2));
  return (static_cast<float>(word >> (column % 2 * 16) & 0xFFFFU) + 0.5F) * 0x1p-16F;
}

/// The factor in the baseline's second pass.
inline constexpr float sub_scale_sum_factor = 0.023F;

}  // namespace opscope
