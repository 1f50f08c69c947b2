#pragma once

#include "engine/model/problem.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// y = softmax(q·kᵀ / √head_dim)·v, with grouped heads, a causal mask and a window.
const Operator& attention();

AttentionShape as_attention(const Shape& shape);

}  // namespace opscope
