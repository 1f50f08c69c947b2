#pragma once

#include <cstdint>

#include "kernels/dtype.h"

namespace opscope {

/// A product in cuBLAS's terms: column-major, with no gaps between columns or matrices.
/// C (m×n) = op(A) (m×k) · op(B) (k×n). A launch's inputs are B and A, and in f8 then their scales.
struct GemmCall {
  std::int64_t batch = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  bool transposes_a = false;
  bool transposes_b = false;
  Dtype dtype = Dtype::f32;
  Dtype out_dtype = Dtype::f32;
  std::uint32_t alignment = 256;  ///< Of each matrix's address, in bytes.
};

}  // namespace opscope
