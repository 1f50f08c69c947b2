#pragma once

#include <cuda_runtime.h>

#include <bit>
#include <cstdint>
#include <type_traits>

namespace opscope::cuda {

/// Division by a number that is known before the launch, as a multiplication. `Index` is `int` or
/// `std::int64_t`, and nothing may be negative.
template <class Index>
class DivisorOf {
 public:
  struct Parts {
    Index quotient;
    Index remainder;
  };

  explicit DivisorOf(std::int64_t value = 1)
      : value_(static_cast<Index>(value)), shift_(std::bit_width(static_cast<Bits>(value - 1))) {
    multiplier_ = static_cast<Bits>(((__uint128_t{1} << (digits + shift_)) - 1) / value + 1);
  }

  __device__ Index quotient(Index number) const {
    const auto bits = static_cast<Bits>(number);
    if constexpr (sizeof(Index) == 4) {
      return static_cast<Index>(std::uint64_t{bits} * multiplier_ >> (digits + shift_));
    } else {
      return static_cast<Index>(__umul64hi(2 * bits, multiplier_) >> shift_);
    }
  }

  __device__ Parts split(Index number) const {
    const Index whole = quotient(number);
    return {whole, number - whole * value_};
  }

 private:
  using Bits = std::make_unsigned_t<Index>;
  static constexpr unsigned digits = 8 * sizeof(Index) - 1;

  Index value_;
  Bits shift_;
  Bits multiplier_;
};

using Divisor = DivisorOf<std::int64_t>;
/// For numbers below 2³¹, in a third of the instructions.
using SmallDivisor = DivisorOf<int>;

}  // namespace opscope::cuda
