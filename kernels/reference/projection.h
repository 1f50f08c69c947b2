#pragma once

// The geometry of a convolution's random projection, which the host and a GPU both carry out.
//
// Each operand has one axis that the result keeps: N and K in the forward pass. Summing along those
// axes with random weights commutes with the convolution, so the two small sums, convolved, must
// equal the result summed with the same weights.

#include "kernels/conv_shape.h"
#include "kernels/random.h"
#include "kernels/reference/tally.h"

namespace opscope::reference {

/// From 0.5 to 1 in magnitude. The exact one is odd, so that no single error can vanish.
constexpr Tally random_weight(std::uint64_t series, std::int64_t index) {
  const std::uint64_t bits = random_bits(series, index);
  const double magnitude = 0.5 + static_cast<double>(bits >> 12U) * 0x1p-53;
  return {(bits & 1U) != 0 ? magnitude : -magnitude, magnitude * magnitude, bits | 1U};
}

/// A tensor seen as outer × middle × inner, to be summed along the middle. There are two series of
/// weights. Each operand takes one, and the result takes their products.
struct Folding {
  enum class Series : std::uint8_t { first, second, both };

  std::int64_t outer = 1;
  std::int64_t middle = 1;
  std::int64_t inner = 1;
  Series series = Series::first;
  /// Of the second series: for `both`, how many weights it has; for `second`, how many outer
  /// positions in a row share the same ones.
  std::int64_t period = 1;

  constexpr std::int64_t folded_size() const { return outer * inner; }

  constexpr Tally weight(std::int64_t at_outer, std::int64_t at_middle) const {
    if (series == Series::first) {
      return random_weight(1, at_middle);
    }
    if (series == Series::second) {
      return random_weight(2, at_outer / period * middle + at_middle);
    }
    return random_weight(1, at_middle / period) * random_weight(2, at_middle % period);
  }
};

/// How to fold the three tensors, and the small convolution that then relates them.
struct ProjectionPlan {
  ConvShape shape;
  ConvPass pass = ConvPass::forward;
  Folding first;
  Folding second;
  Folding result;

  constexpr std::int64_t folded_size() const {
    return first.folded_size() + second.folded_size() + result.folded_size();
  }
};

constexpr ProjectionPlan plan_projection(const ConvShape& s, ConvPass pass) {
  constexpr Folding::Series first = Folding::Series::first;
  constexpr Folding::Series second = Folding::Series::second;
  constexpr Folding::Series both = Folding::Series::both;
  const std::int64_t channels = s.c / s.groups;
  const std::int64_t filters = s.k / s.groups;
  if (pass == ConvPass::forward) {
    return {{1, s.c, 1, 1, s.is_3d, s.axes},
            pass,
            {1, s.n, s.c * s.in_size(), first},
            {s.groups, filters, channels * s.taps(), second},
            {1, s.n * s.k, s.out_size(), both, s.k}};
  }
  if (pass == ConvPass::backward_data) {
    return {{1, 1, s.k, 1, s.is_3d, s.axes},
            pass,
            {1, s.n, s.k * s.out_size(), first},
            {s.k, channels, s.taps(), second, filters},
            {1, s.n * s.c, s.in_size(), both, s.c}};
  }
  return {{s.n, s.groups, s.groups, s.groups, s.is_3d, s.axes},
          pass,
          {s.n * s.groups, channels, s.in_size(), second, s.n * s.groups},
          {s.n * s.groups, filters, s.out_size(), first},
          {s.groups, filters * channels, s.taps(), both, channels}};
}

}  // namespace opscope::reference
