#pragma once

#include <cstdint>
#include <optional>

#include "kernels/cuda/queue.h"
#include "kernels/range.h"

namespace opscope::cuda {

inline constexpr std::int64_t quantize_workspace_bytes = 4096;

/// MXNet's symmetric quantization. Without a given range, a first pass finds it.
void quantize_int8(const Queue& queue, const float* values, std::int64_t count,
                   const std::optional<Range>& given, std::int8_t* codes, void* workspace);

/// Three separate passes: dx = x1 − x2; dx ·= 0.023; x2 += dx.
void sub_scale_sum(const Queue& queue, const float* x1, float* x2, float* dx, std::int64_t count);

}  // namespace opscope::cuda
