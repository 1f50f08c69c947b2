#pragma once

#include "engine/model/problem.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// The limit of a clip's bounds, which is the most that f16 holds.
inline constexpr std::int64_t widest_clip = 65504;

/// The norms, softmax, the activations and `add`.
std::vector<const Operator*> row_function_operators();
/// The gradients of Σ y·dy, for the norms and for a transformer's activations.
std::vector<const Operator*> row_gradient_operators();

/// For an op of either kind.
RowShape as_row_function(const Problem& problem);

/// The share of x that an activation lets through.
double gate_of(RowFunction function, double x);

}  // namespace opscope
