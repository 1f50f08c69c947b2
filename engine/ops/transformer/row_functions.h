#pragma once

#include "engine/model/problem.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// The norms, softmax, the activations and `add`.
std::vector<const Operator*> row_function_operators();

RowShape as_row_function(const Problem& problem);

}  // namespace opscope
