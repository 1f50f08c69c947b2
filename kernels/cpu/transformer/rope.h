#pragma once

#include "kernels/transformer_shapes.h"

namespace opscope::cpu {

void rope(const RopeShape& shape, const FloatTensors& tensors);

}  // namespace opscope::cpu
