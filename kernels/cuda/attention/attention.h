#pragma once

#include "kernels/cuda/common/candidate.h"
#include "kernels/transformer_shapes.h"

// Attention sums in f32, and rounds nothing but its results to 16 bits.
namespace opscope::cuda {

/// What a thread team holds of a head in registers.
inline constexpr std::int64_t longest_held_head = 256;

/// For any shape, and fast for many queries.
Candidate tiled_attention(const Queue& queue, const AttentionShape& shape, Dtype dtype);

/// With a few splits of the keys. There is none unless the queries are few, and both kinds of
/// head are one whole number of vectors that can be held.
std::vector<Candidate> decode_attentions(const Queue& queue, const AttentionShape& shape,
                                         Dtype dtype, std::int64_t workspace_limit);

/// A plain kernel, for heads that can be held.
Candidate attention_gradient(const Queue& queue, const AttentionShape& shape, Dtype dtype);

}  // namespace opscope::cuda
