#pragma once

#include "engine/model/operator.h"
#include "engine/ops/convolution/conv_sums.h"
#include "kernels/conv_shape.h"

namespace opscope {

/// Checks every element of a convolution's result for the cost of reading the tensors once, as
/// kernels/reference/projection.h lays out. Integers are compared exactly.
Projection project_conv(const ConvShape& shape, ConvPass pass, const ConvOperands& operands,
                        const Numerics& numerics, const Tensor& output);

SumSizes conv_sum_sizes(const ConvShape& shape, ConvPass pass);

}  // namespace opscope
