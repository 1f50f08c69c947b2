#pragma once

// The two kernels behind Attention. Each takes some rows of q that share a head of k and v, and
// meets their keys a chunk at a time, keeping each row's largest logit and its sum so far. Logits
// are in powers of two.

#include <algorithm>
#include <cstdint>

#include "kernels/arithmetic.h"
#include "kernels/transformer_shapes.h"

namespace opscope::cpu {

inline constexpr std::int64_t chunk_keys = 48;

/// A masked logit stays far below the largest one, even while a row has seen no key.
inline constexpr float masked_logit = -2e38F;
inline constexpr float no_logit_yet = -1e38F;

/// In scratch memory, each head has room for the longer kind, in whole vectors.
constexpr std::int64_t padded_head(const AttentionShape& shape) {
  return round_up(std::max(shape.head_dim, shape.v_head_dim), 16);
}

/// Rows count through all heads and the whole batch.
struct QueryRows {
  std::int64_t first;
  std::int64_t count;
};

/// The rows that a prefill tile has across its lanes.
std::int64_t prefill_tile_rows();

constexpr std::int64_t prefill_scratch_floats(const AttentionShape& shape, std::int64_t tile_rows) {
  return padded_head(shape) * (2 * tile_rows + chunk_keys) + chunk_keys * tile_rows;
}

/// Writes the rows' output.
void attend_prefill(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                    float* scratch);

/// A decode tile has up to this many rows, and head_dim across its lanes.
inline constexpr std::int64_t decode_tile_rows = 4;

/// What a decode tile leaves: its sums, and after them its largest logits and its totals.
constexpr std::int64_t decode_result_floats(const AttentionShape& shape) {
  return decode_tile_rows * padded_head(shape) + 16;
}

constexpr std::int64_t decode_scratch_floats(const AttentionShape& shape) {
  return decode_tile_rows * padded_head(shape);
}

/// Meets one of `shares` equal shares of the rows' keys.
void attend_decode(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                   std::int64_t share, std::int64_t shares, float* scratch, float* result);

/// Writes the rows' output from the results of all shares, which it uses up.
void join_decode_shares(const AttentionShape& shape, const FloatTensors& tensors, QueryRows rows,
                        std::int64_t shares, float* results);

}  // namespace opscope::cpu
