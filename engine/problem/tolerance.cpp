#include "engine/problem/tolerance.h"

#include <cmath>

namespace opscope {

double sum_tolerance(Dtype dtype, const Numerics& numerics, const SumScale& scale) {
  constexpr double f32_rounding = 0x1p-24;
  if (is_integer(dtype)) {
    const bool rounds = numerics.sums_through_f32 && scale.total > 0x1p24;
    return rounds ? 2 * f32_rounding * scale.total : 0;
  }
  const auto length = static_cast<double>(scale.length);
  // Rounding errors of an f32 accumulator add up like a random walk.
  double relative = 8 * f32_rounding * std::sqrt(length + 1) * (numerics.transformed ? 8 : 1);
  double absolute = 0;
  if (dtype != Dtype::f32) {
    // Matrix units truncate their accumulator once per few products, and that does not cancel.
    relative += f32_rounding * length / 4;
  }
  if (dtype == Dtype::tf32) {
    relative += 4 * 0x1p-10;  // Both factors may be cut to 10 bits.
  } else if (dtype == Dtype::f16) {
    relative += 3 * 0x1p-11;  // The inputs are exact; the result is rounded, perhaps twice.
    absolute = 0x1p-14;       // The smallest normal number: less may be flushed to zero.
  } else if (dtype == Dtype::bf16) {
    relative += 3 * 0x1p-8;
  }
  return relative * (scale.terms + scale.total) + absolute;
}

}  // namespace opscope
