#pragma once

#include "kernels/cuda/pooling/pool.h"

// The pooling kernels, each in the file of its name. All but the last need
// `has_small_indices`.
namespace opscope::cuda {

/// An 8-bit enlargement by whole factors only copies its cells.
bool can_repeat(const PoolPlan& plan);
void pool_repeated(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// 8-bit planes with windows of up to 3×3, two columns apart, are pooled in registers.
bool can_halve(const PoolPlan& plan);
void pool_halved(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// A window that is a whole plane is one stretch of memory.
bool is_global(const PoolPlan& plan);
void pool_global(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// Whole rows are totalled into shared memory, and then the windows across those totals.
bool can_separate(const PoolPlan& plan);
void pool_separable(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

/// Each output reads its own window, for 16 bytes of channels at once if it can.
void pool_direct(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

}  // namespace opscope::cuda
