#pragma once

#include <cstdint>

namespace opscope::reference {

/// What the check keeps of a number, or of a sum of products of numbers.
struct Tally {
  double sum = 0;
  double squares = 0;       ///< The sum of the terms' squares, which scales the tolerance.
  std::uint64_t exact = 0;  ///< For integers: the sum modulo 2⁶⁴.

  static constexpr Tally of_real(double value) { return {value, value * value}; }
  static constexpr Tally of_integer(std::int64_t value) {
    const auto real = static_cast<double>(value);
    return {real, real * real, static_cast<std::uint64_t>(value)};
  }

  constexpr Tally operator*(const Tally& other) const {
    return {sum * other.sum, squares * other.squares, exact * other.exact};
  }
  constexpr Tally& operator+=(const Tally& other) {
    sum += other.sum;
    squares += other.squares;
    exact += other.exact;
    return *this;
  }
};

}  // namespace opscope::reference
