#pragma once

#include "kernels/dtype.h"

using __half = opscope::Half;  // NOLINT(bugprone-reserved-identifier)

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): CUDA's name
inline float __half2float(__half value) {
  return static_cast<float>(static_cast<double>(value));
}
