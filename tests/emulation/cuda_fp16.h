#pragma once

#include "kernels/dtype.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names
using __half = opscope::Half;

struct alignas(4) __half2 {
  __half x;
  __half y;
};

inline float __half2float(__half value) {
  return static_cast<float>(static_cast<double>(value));
}

inline __half2 __floats2half2_rn(float x, float y) {
  return {__half(x), __half(y)};
}

inline __half2 __hsub2(__half2 a, __half2 b) {
  return __floats2half2_rn(__half2float(a.x) - __half2float(b.x),
                           __half2float(a.y) - __half2float(b.y));
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
