#pragma once

#include <cstdint>

#include "kernels/range.h"

namespace opscope::cpu {

/// On all threads where that pays.
Range find_range(const float* values, std::int64_t count);

/// MXNet's symmetric quantization of `count` values for `range`.
void quantize_int8(const float* values, std::int64_t count, const Range& range, std::int8_t* codes);

/// Three separate passes: dx = x1 − x2; dx ·= 0.023; x2 += dx.
void sub_scale_sum(const float* x1, float* x2, float* dx, std::int64_t count);

}  // namespace opscope::cpu
