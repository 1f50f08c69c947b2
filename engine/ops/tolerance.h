#pragma once

#include <cmath>
#include <cstdint>

#include "engine/model/numerics.h"
#include "kernels/dtype.h"

namespace opscope {

inline constexpr double f32_rounding_error = 0x1p-24;

/// The relative error of rounding once to a 16-bit type. 0 for any other.
constexpr double narrowing_error(Dtype dtype) {
  if (dtype == Dtype::f16) {
    return 0x1p-11;
  }
  return dtype == Dtype::bf16 ? 0x1p-8 : 0;
}

/// The sizes that decide how far a rounded sum of products can stray.
struct SumScale {
  std::int64_t length = 0;  ///< The number of products.
  double terms = 0;         ///< The root of the sum of their squares.
  double total = 0;         ///< The magnitude of the sum.
};

/// The largest error accepted in a sum of products of `dtype` inputs; zero for exact integers.
/// docs/appendix.md derives it.
double sum_tolerance(Dtype dtype, const Numerics& numerics, const SumScale& scale);

/// ‖got − want‖ / ‖want‖, element by element.
class RelativeError {
 public:
  void add(double got, double want) {
    error_squares_ += (got - want) * (got - want);
    value_squares_ += want * want;
  }
  double value() const {
    return error_squares_ == 0 ? 0 : std::sqrt(error_squares_ / value_squares_);
  }

 private:
  double error_squares_ = 0;
  double value_squares_ = 0;
};

}  // namespace opscope
