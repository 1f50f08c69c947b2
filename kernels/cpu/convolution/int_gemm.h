#pragma once

// The exact integer matrix product under the integer convolutions. Its depth runs in steps, each of
// which takes a few neighbouring elements from a row of the left operand.

#include <algorithm>
#include <cstdint>

#include "kernels/cpu/instruction_set.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/prefetch.h"

namespace opscope::cpu::gemm {

/// Rows of the register tile. The left operand must be readable up to a multiple of it.
inline constexpr std::int64_t tile_rows = 6;

enum class Operands : std::uint8_t {
  /// s8 for VNNI, which wants one factor unsigned. The left operand has 128 added to each element,
  /// and the sums start from a value that makes up for it.
  bytes,
  /// s8 widened to 16 bits.
  widened,
  /// s16, whose products would overflow 32 bits. The right operand is split into a high and a low
  /// byte, each with its own sums, and these are joined in 64 bits.
  split,
  /// s16 for VNNI. The products are summed whole, which wraps and leaves the low 32 bits right.
  /// Those of the high bytes, which cost half as much, tell how often it has wrapped.
  wrapped,
};

constexpr Operands s16_operands(DotStep step) {
  return step == DotStep::vnni ? Operands::wrapped : Operands::split;
}

constexpr bool is_s16(Operands operands) {
  return operands == Operands::split || operands == Operands::wrapped;
}

constexpr std::int64_t step_depth(Operands operands) {
  return operands == Operands::bytes || operands == Operands::wrapped ? 4 : 2;
}

/// Without the low bytes, a product is off by at most 255 · 2¹⁶. So the high bytes give a sum of
/// this many to within 2³¹, and the wrapped sum then puts them right.
inline constexpr std::int64_t leg_depth = 128;

/// The longest depth of one call for `split`: 504 products with a signed byte fit in 32 bits.
inline constexpr std::int64_t max_split_depth = 504;

/// The depth of each call, for a product of `depth`. Its parts stay in the L2 cache. `wrapped`
/// gains from more than the others, and goes up to `affordable` if that is more.
constexpr std::int64_t block_depth(Operands operands, std::int64_t depth,
                                   std::int64_t affordable = 0) {
  const std::int64_t legs = std::clamp<std::int64_t>(affordable / leg_depth, 4, 16);
  const std::int64_t step = step_depth(operands);
  return operands == Operands::wrapped
             ? std::min(even_part(depth, legs * leg_depth, leg_depth), round_up(depth, step))
             : even_part(depth, max_split_depth / 2 * step, step);
}

/// Row r's part of step s is at element r · row_stride + s · step_stride.
struct Left {
  const void* data;
  const std::uint8_t* high_bytes;  ///< From `take_high_bytes`, at the same elements.
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t step_stride;
  std::int64_t run_depth = 0;  ///< If not 0, the depth comes in runs of this many elements,
  std::int64_t gap = 0;        ///< and this many more lie between two runs.
};

/// Panels of columns, each holding all steps. The layout depends on the instruction set.
struct Right {
  Operands operands;
  void* data;  ///< Aligned to 64 bytes.
  std::int64_t depth;
  std::int64_t columns;

  /// A multiple of 64, and the same for every instruction set.
  std::int64_t bytes() const;
};

/// Every panel's width divides this.
inline constexpr std::int64_t column_alignment = 64;

/// The part of a product to compute.
struct Block {
  std::int64_t first_depth;  ///< A multiple of `block_depth`.
  std::int64_t depth;
  std::int64_t first_column;  ///< A multiple of `column_alignment`.
  std::int64_t columns;       ///< Likewise, or all that are left.
};

/// Row r and column c of the block are at data[r · stride + c]: 32-bit for s8 and 64-bit for s16.
struct Sums {
  void* data;
  std::int64_t stride;
  bool accumulate;  ///< Whether to add to them. It must be set for all but a depth's first block.
};

/// Memory that the caller needs next, and that is fetched while the product is computed.
struct Upcoming {
  const void* data = nullptr;
  std::int64_t bytes = 0;
};

/// Fills `packed` from a row-major depth × columns matrix whose rows are `stride` apart.
void pack(const std::int16_t* matrix, std::int64_t stride, const Right& packed);

/// Makes one step of a Left from the first `count` columns of `step_depth` rows, which are `stride`
/// apart: each column's elements come together.
void interleave(Operands operands, const std::int16_t* rows, std::int64_t stride,
                std::int64_t count, std::int16_t* out);

/// Only `Operands::wrapped` needs them, so for the others this does nothing.
void take_high_bytes(Operands operands, const std::int16_t* elements, std::int64_t count,
                     std::uint8_t* out);

/// `Operands::bytes` and `Operands::wrapped` need `DotStep::vnni`.
void multiply(const Left& left, const Right& right, const Block& block, const Sums& sums,
              const Upcoming& upcoming = {});

/// `to_mantissa` of each of a block of sums, which lie without gaps. Rows of `out` are `stride`
/// apart.
void narrow(const std::int64_t* sums, std::int64_t rows, std::int64_t columns, int shift,
            std::int16_t* out, std::int64_t stride);

}  // namespace opscope::cpu::gemm
