#pragma once

#include "engine/problem/operator.h"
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
  int shift = 0;           ///< s16 sums are divided by 2^shift.
};

Convolution as_convolution(const Problem& problem);

}  // namespace opscope
