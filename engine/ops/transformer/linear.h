#pragma once

#include "engine/ops/matmul/matmul.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// y = x·wᵀ, with w as frameworks store it: plain, or in ggml's blocks.
const Operator& linear();
/// The same for several experts in one launch, each with its own w and some of the rows.
const Operator& grouped_linear();
/// The gradients of Σ y·dy: dx = dy·w, and dw = dyᵀ·x.
const Operator& linear_bwd_data();
const Operator& linear_bwd_weights();

/// For `linear` or `grouped_linear`.
LinearShape as_linear(const Problem& problem);
/// For one of these with plain weights, or an op of the matmul family. Throws Unsupported if the
/// experts' shares of the rows differ.
MatrixProduct as_any_product(const Problem& problem);
/// The experts that get one row more, and then the others. There may be only one kind.
std::vector<MatrixProduct> as_even_products(const LinearShape& shape);

/// Whether the sizes suit a block format, or the GPU's FP8 kernels.
bool allows_weights(const LinearShape& shape, std::string_view weights);
/// The block formats that our own kernels decode.
inline std::vector<std::string> formats_of_our_kernels() {
  return {"q8_0", "q4_0", "q6_k", "q4_k", "mxfp4"};
}

}  // namespace opscope
