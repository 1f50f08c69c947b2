#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <cuda_runtime.h>

#include <numbers>

#include "kernels/dtype.h"

namespace opscope::cuda {

inline constexpr float log2_of_e = std::numbers::log2e_v<float>;

/// CUDA's type for one of ours.
template <class T>
using Stored = std::conditional_t<
    std::is_same_v<T, Half>, __half,
    std::conditional_t<std::is_same_v<T, BFloat16>, __nv_bfloat16,
                       std::conditional_t<std::is_same_v<T, Float8>, __nv_fp8_e4m3, T>>>;

__device__ inline float to_float(float value) {
  return value;
}
__device__ inline float to_float(__half value) {
  return __half2float(value);
}
__device__ inline float to_float(__nv_bfloat16 value) {
  return __bfloat162float(value);
}

/// Calls `visitor(std::type_identity<T>{})` with CUDA's type for f32, f16 or bf16.
template <class Visitor>
void visit_float(Dtype dtype, const Visitor& visitor) {
  if (dtype == Dtype::f16) {
    visitor(std::type_identity<__half>{});
  } else if (dtype == Dtype::bf16) {
    visitor(std::type_identity<__nv_bfloat16>{});
  } else {
    visitor(std::type_identity<float>{});
  }
}

}  // namespace opscope::cuda
