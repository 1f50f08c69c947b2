#pragma once

#include "kernels/cuda/pool.h"

// 8-bit pooling of planes, in which an output looks its window up in tables in shared memory.
namespace opscope::cuda {

/// Whether the plan is for staged 8-bit planes, with windows and output sides that the tables hold.
bool fits_tables(const PoolPlan& plan);

void pool_by_tables(const Queue& queue, const PoolPlan& plan, const void* x, void* y);

}  // namespace opscope::cuda
