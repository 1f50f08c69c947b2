#pragma once

#include "engine/ops/matmul/matmul.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// y = x·wᵀ, with w as frameworks store it: plain, or in ggml's blocks.
const Operator& linear();

LinearShape as_linear(const Shape& shape);
/// For a `linear` with plain weights, or an op of the matmul family.
MatrixProduct as_any_product(const Problem& problem);

/// What the field `weights` may be: "float" for the input's type, a float type, or a block format.
std::vector<std::string> weight_names();
/// Whether one of those names is a float type, which the inputs then have too.
bool names_a_dtype(std::string_view weights);
/// Whether the sizes suit a block format, or the GPU's FP8 kernels.
bool allows_weights(const LinearShape& shape, std::string_view weights);
/// Throws an InputError that lists those names.
WeightFormat parse_weight_format(std::string_view name);

}  // namespace opscope
