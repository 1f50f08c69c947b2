#pragma once

#include "engine/model/problem.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// Rotary position embedding: turns each pair of a head's two halves by its position's angle.
const Operator& rope();

RopeShape as_rope(const Shape& shape);

}  // namespace opscope
