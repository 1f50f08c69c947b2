#pragma once

#include "kernels/dtype.h"

using __nv_bfloat16 = opscope::BFloat16;  // NOLINT(bugprone-reserved-identifier)

inline float __bfloat162float(__nv_bfloat16 value) {  // NOLINT(bugprone-reserved-identifier)
  return static_cast<float>(static_cast<double>(value));
}
