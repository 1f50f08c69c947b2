#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/dtype.h"

namespace opscope {

/// How an implementation may round, as far as it changes what counts as right.
struct Numerics {
  /// Winograd or FFT: the transforms add rounding errors of their own.
  bool transformed = false;
  /// Integer sums pass through f32, and lose their low bits above 2²⁴.
  bool sums_through_f32 = false;
  /// An integer average is the nearest to the exact mean, and a tie may go either way.
  bool own_ties = false;
  /// A long sum is split into at most this many pieces, and the running sum of the pieces is
  /// rounded to the 16-bit output type after each. Zero if it stays in f32.
  std::int64_t rounded_partial_sums = 0;
  /// Beside weights in blocks, the activations are rounded to q8_0 blocks, as ggml does.
  bool rounds_activations = false;
  /// Attention's scores are rounded to the inputs' 16-bit type before the softmax.
  bool rounds_scores = false;
};

/// The sizes that decide how far a rounded sum of products can stray.
struct SumScale {
  std::int64_t length = 0;  ///< The number of products.
  double terms = 0;         ///< The root of the sum of their squares.
  double total = 0;         ///< The magnitude of the sum.
};

/// The largest error accepted in a sum of products of `dtype` inputs; zero for exact integers.
/// docs/method.md derives it.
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
