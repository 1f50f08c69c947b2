#pragma once

#include "engine/model/operator.h"
#include "kernels/rowwise_format.h"

namespace opscope {

/// Its input is the first dX of `sub_scale_sum` for the same fill and seed.
const Operator& rowwise_encode();
/// Its input is what `rowwise_encode` makes.
const Operator& rowwise_decode();
/// The baseline of the two. Its output is x2, updated in place.
const Operator& sub_scale_sum();

RowwiseShape as_rowwise(const Shape& shape);
/// From `rowwise_encode`'s inputs.
RoundingSeed rounding_seed(const Tensors& inputs);

}  // namespace opscope
