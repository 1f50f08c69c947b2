#pragma once

#include "engine/backends/simd/host_kernel.h"

namespace opscope {

HostPlan plan_attention(const Problem& problem);
HostPlan plan_linear(const Problem& problem);
HostPlan plan_row_function(const Problem& problem);
HostPlan plan_rope(const Problem& problem);

}  // namespace opscope
