#pragma once

#include "engine/problem/conv_sums.h"
#include "engine/problem/operator.h"
#include "kernels/conv_shape.h"

namespace opscope {

/// Checks every element of a convolution's result for the cost of reading the tensors once.
///
/// Each operand has one axis that the result keeps: N and K in the forward pass. Summing along
/// those axes with random weights commutes with the convolution, so the two small sums, convolved,
/// must equal the result summed with the same weights. Integers are compared exactly.
Projection project_conv(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                        const Numerics& numerics, const Tensor& output);

}  // namespace opscope
