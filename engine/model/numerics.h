#pragma once

#include <cstdint>

namespace opscope {

/// How an implementation may round, as far as it changes what counts as right.
struct Numerics {
  /// Winograd or FFT: the transforms add rounding errors of their own.
  bool transformed = false;
  /// Integer sums pass through f32, and lose their low bits above 2²⁴.
  bool sums_through_f32 = false;
  /// An integer average is the nearest to the exact mean, and a tie may go either way.
  bool breaks_ties_freely = false;
  /// A long sum is split into at most this many pieces, and the running sum of the pieces is
  /// rounded to the 16-bit output type after each. Zero if it stays in f32.
  std::int64_t rounded_partial_sums = 0;
  /// Beside weights in blocks, the activations are rounded to q8_0 blocks, as ggml does.
  bool rounds_activations = false;
  /// Attention's scores are rounded to the inputs' 16-bit type before the softmax.
  bool rounds_scores = false;
};

}  // namespace opscope
