#pragma once

#include "kernels/transformer_shapes.h"

namespace opscope::cpu {

void row_function(const RowShape& shape, const FloatTensors& tensors);

}  // namespace opscope::cpu
