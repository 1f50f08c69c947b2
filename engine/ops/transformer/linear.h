#pragma once

#include "engine/ops/matmul/matmul.h"
#include "kernels/transformer_shapes.h"

namespace opscope {

/// y = x·wᵀ, with w as frameworks store it: plain, or in ggml's blocks.
const Operator& linear();

LinearShape as_linear(const Problem& problem);
/// For a `linear` with plain weights, or an op of the matmul family.
MatrixProduct as_any_product(const Problem& problem);

/// Whether the sizes suit a block format, or the GPU's FP8 kernels.
bool allows_weights(const LinearShape& shape, std::string_view weights);
/// The block formats that our own kernels decode.
inline std::vector<std::string> formats_of_our_kernels() {
  return {"q8_0", "q4_0"};
}

}  // namespace opscope
