#include "engine/ops/tolerance.h"

#include <algorithm>

namespace opscope {
namespace {

/// What a running sum's rounding may add to the error beyond an f32 random walk.
double running_sum_allowance(Dtype dtype, const Numerics& numerics, const SumScale& scale) {
  // A sum of products with random signs stays within six times `terms`. What is beyond that grew
  // steadily, from addends of one sign, and their rounding errors need not cancel.
  const double steady = std::max(0.0, scale.total - 6 * scale.terms);
  // Small products vanish in a large sum. Both their share and their size grow with the length.
  const double coarseness = f32_rounding_error * static_cast<double>(scale.length);
  double allowance = coarseness * coarseness / 8 * steady;

  const auto pieces = static_cast<double>(std::min(numerics.rounded_partial_sums, scale.length));
  if (const double rounding = narrowing_error(dtype); pieces > 1 && rounding > 0) {
    allowance += 2 * rounding * std::sqrt(pieces) * (scale.terms + scale.total);
    // Pieces of equal size are all rounded the same way, in a sum that averages half the total.
    allowance += rounding * pieces / 2 * steady;
  }
  // A result that is further off is of no use, however honestly it came about.
  return std::min(allowance, (scale.terms + scale.total) / 4);
}

}  // namespace

double sum_tolerance(Dtype dtype, const Numerics& numerics, const SumScale& scale) {
  if (is_integer(dtype)) {
    const bool rounds = numerics.sums_through_f32 && scale.total > 0x1p24;
    return rounds ? 2 * f32_rounding_error * scale.total : 0;
  }
  const auto length = static_cast<double>(scale.length);
  // Rounding errors of an f32 accumulator add up like a random walk.
  double relative = 8 * f32_rounding_error * std::sqrt(length + 1) * (numerics.transformed ? 8 : 1);
  if (dtype != Dtype::f32) {
    // Matrix units truncate their accumulator once per few products, and that does not cancel.
    relative += f32_rounding_error * length / 4;
  }
  // In tf32, both factors may be cut to 10 bits. 16-bit inputs are exact, but the result is
  // rounded, perhaps twice.
  relative += dtype == Dtype::tf32 ? 4 * 0x1p-10 : 3 * narrowing_error(dtype);
  // The smallest normal number: less may be flushed to zero.
  const double absolute = dtype == Dtype::f16 ? 0x1p-14 : 0;
  return relative * (scale.terms + scale.total) + absolute +
         running_sum_allowance(dtype, numerics, scale);
}

}  // namespace opscope
