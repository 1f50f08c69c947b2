#pragma once

#include "engine/model/problem.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// y = softmax(q·kᵀ / √head_dim)·v, with grouped heads, a causal mask and a window.
const Operator& attention();
/// The gradients of Σ y·dy for q, k and v, from the y and the log-sum-exp that a forward pass kept.
const Operator& attention_bwd();

AttentionShape as_attention(const Shape& shape);

/// Of a query and a key, in all heads and the whole batch.
double unmasked_pairs(const AttentionShape& shape);
/// An attention checks one whole row in this many.
std::int64_t rows_to_a_checked_attention_row(const Problem& problem);

}  // namespace opscope
