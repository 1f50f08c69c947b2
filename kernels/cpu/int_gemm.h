#pragma once

// The exact integer matrix product under both integer convolutions. It multiplies pairs of 16-bit
// numbers into 32-bit sums, so the depth runs in steps of two.
//
// s8 operands are widened, and summed in 32 bits. Products of s16 operands would overflow those, so
// the right operand is split into a high and a low byte, each with its own sums, and these are
// joined in 64 bits before they can overflow.

#include <cstdint>

namespace opscope::cpu::gemm {

/// Rows of the register tile. The left operand must be readable up to a multiple of it.
inline constexpr std::int64_t tile_rows = 6;

/// The longest depth of one call. 504 products of a 16-bit number and a signed byte fit in 32 bits.
inline constexpr std::int64_t max_depth = 504;

enum class Operands : std::uint8_t { s8, s16 };

/// Row r's pair for step s is at data[r · row_stride + s · step_stride].
struct Left {
  const std::int16_t* data;
  std::int64_t rows;
  std::int64_t row_stride;
  std::int64_t step_stride;
};

/// Panels of `panel_columns`, each holding all steps. The layout depends on the instruction set.
struct Right {
  Operands operands;
  std::int16_t* data;  ///< Aligned to 64 bytes.
  std::int64_t depth;
  std::int64_t columns;

  /// In 16-bit elements. It is the same for every instruction set.
  std::int64_t size() const;
};

/// Every panel width divides this.
inline constexpr std::int64_t column_alignment = 32;

/// The part of a product to compute.
struct Block {
  std::int64_t first_depth;  ///< Even.
  std::int64_t depth;
  std::int64_t first_column;  ///< A multiple of `column_alignment`.
  std::int64_t columns;
};

/// Fills `packed` from a row-major depth × columns matrix whose rows are `stride` apart.
void pack(const std::int16_t* matrix, std::int64_t stride, const Right& packed);

/// out[2i] = first[i], out[2i + 1] = second[i]: two rows of depth become one step of a Left.
void interleave(const std::int16_t* first, const std::int16_t* second, std::int64_t count,
                std::int16_t* out);

/// sums[r · stride + c] gets row r of `left` times column first_column + c of `right`, over the
/// block's depth. It is added if `accumulate`. The sums are 32-bit for s8 and 64-bit for s16.
void multiply(const Left& left, const Right& right, const Block& block, void* sums,
              std::int64_t stride, bool accumulate);

}  // namespace opscope::cpu::gemm
