#pragma once

#include "kernels/dtype.h"

using __nv_bfloat16 = opscope::BFloat16;  // NOLINT(bugprone-reserved-identifier)

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): CUDA's name
inline float __bfloat162float(__nv_bfloat16 value) {
  return static_cast<float>(static_cast<double>(value));
}
