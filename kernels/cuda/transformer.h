#pragma once

#include "kernels/cuda/queue.h"
#include "kernels/transformer_shapes.h"

// A transformer's operators. All compute in f32, and none uses tensor cores.
namespace opscope::cuda {

inline constexpr std::int64_t longest_attention_head = 256;

void row_function(const Queue& queue, const RowShape& shape, const FloatTensors& tensors);
void rope(const Queue& queue, const RopeShape& shape, const FloatTensors& tensors);
void attention(const Queue& queue, const AttentionShape& shape, const FloatTensors& tensors);
void linear(const Queue& queue, const LinearShape& shape, const FloatTensors& tensors);

}  // namespace opscope::cuda
