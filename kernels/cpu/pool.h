#pragma once

#include <cstdint>

#include "kernels/cpu/pool_plan.h"

namespace opscope::cpu {

/// For the thread count of the moment.
std::int64_t pool_workspace_bytes(const PoolPlan& plan);

/// `x` and `y` are in the plan's layout. `workspace` is aligned to 64 bytes.
void pool(const PoolPlan& plan, const void* x, void* y, void* workspace);

}  // namespace opscope::cpu
