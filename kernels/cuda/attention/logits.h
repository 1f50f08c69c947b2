#pragma once

#include <cmath>

#include "kernels/cuda/common/floats.h"

namespace opscope::cuda {

/// cap·tanh(logit / cap), in any unit.
__device__ inline float capped(float logit, float cap) {
  const float power = exp2f(-2 * log2_of_e * fabsf(__fdividef(logit, cap)));
  return copysignf(cap * __fdividef(1 - power, 1 + power), logit);
}

}  // namespace opscope::cuda
