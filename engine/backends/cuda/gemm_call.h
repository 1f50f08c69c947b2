#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "kernels/dtype.h"

namespace opscope {

/// A product in cuBLAS's terms: column-major, with no gaps between columns or matrices.
/// C (m×n) = op(A) (m×k) · op(B) (k×n).
struct GemmCall {
  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  bool transposes_a = false;
  bool transposes_b = false;
  Dtype dtype = Dtype::f32;
  Dtype out_dtype = Dtype::f32;
};

/// One of cuBLASLt's algorithms, ready for one call.
struct GemmPlan {
  std::string name;
  std::int64_t workspace_bytes = 0;
  std::function<void(const void* a, const void* b, void* c, void* workspace)> launch;
};

}  // namespace opscope
