#pragma once

#include "kernels/dtype.h"

using __half = opscope::Half;  // NOLINT(bugprone-reserved-identifier)

inline float __half2float(__half value) {  // NOLINT(bugprone-reserved-identifier)
  return static_cast<float>(static_cast<double>(value));
}
