#pragma once

#include "engine/backends/simd/host_kernel.h"
#include "kernels/cpu/dot_step.h"

namespace opscope {

HostPlan plan_attention(const Problem& problem);
HostPlan plan_linear(const Problem& problem);
HostPlan plan_rounded_linear(const Problem& problem, cpu::DotStep step);
HostPlan plan_row_function(const Problem& problem);
HostPlan plan_rope(const Problem& problem);

}  // namespace opscope
