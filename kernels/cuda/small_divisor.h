#pragma once

#include <cuda_runtime.h>

namespace opscope::cuda {

/// Division by a number that is known before the launch, as one 32-bit multiplication.
class SmallDivisor {
 public:
  struct Parts {
    unsigned quotient;
    unsigned remainder;
  };

  explicit SmallDivisor(unsigned value) : value_(value), multiplier_(0x7FFFFFFFU / value + 1) {}

  /// The product of `number` and the divisor must be below 2³¹.
  __device__ Parts split(unsigned number) const {
    const unsigned quotient = __umulhi(2 * number, multiplier_);
    return {quotient, number - quotient * value_};
  }

 private:
  unsigned value_;
  unsigned multiplier_;
};

}  // namespace opscope::cuda
