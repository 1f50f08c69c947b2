#pragma once

#include "engine/model/operator.h"
#include "kernels/conv_shape.h"

namespace opscope {

const Operator& conv_fwd();
const Operator& conv_bwd_data();
const Operator& conv_bwd_weights();
const Operator& conv_bias_relu();

/// A problem of the convolution family, as its implementations want to see it.
struct Convolution {
  ConvShape shape;
  ConvPass pass = ConvPass::forward;
  bool bias_relu = false;  ///< The bias is the third input.
  int shift = 0;           ///< s16 sums, and requantized s8 sums, are divided by 2^shift.
};

Convolution as_convolution(const Problem& problem);

/// Throws Unsupported unless s8 sums are sure to fit in 32 bits, and s16 sums in 62.
void require_exact_sums(const Convolution& conv, Dtype dtype);

}  // namespace opscope
