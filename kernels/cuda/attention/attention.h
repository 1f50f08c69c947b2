#pragma once

#include "kernels/cuda/common/candidate.h"
#include "kernels/transformer_shapes.h"

// Attention sums in f32, and rounds nothing but its results to 16 bits.
namespace opscope::cuda {

inline constexpr std::int64_t longest_attention_head = 256;

/// For any shape, and fast for many queries.
Candidate tiled_attention(const Queue& queue, const AttentionShape& shape, Dtype dtype);

/// With a few splits of the keys. There is none unless the queries are few, and a head is a whole
/// number of vectors.
std::vector<Candidate> decode_attentions(const Queue& queue, const AttentionShape& shape,
                                         Dtype dtype, std::int64_t workspace_limit);

}  // namespace opscope::cuda
