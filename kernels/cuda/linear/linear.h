#pragma once

#include "kernels/cuda/common/candidate.h"
#include "kernels/transformer_shapes.h"

// y = x·wᵀ. All sum in f32, and round nothing but their results to 16 bits.
namespace opscope::cuda {

/// The tuned ones are for weights in blocks, and on sm_75 for f16 alone.
Candidates linears(const Queue& queue, const LinearShape& shape, Dtype dtype,
                   std::int64_t workspace_limit);

}  // namespace opscope::cuda
