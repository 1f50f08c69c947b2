#pragma once

#include "engine/import/onnx/facts.h"
#include "kernels/conv_shape.h"

// The shapes that we work out ourselves: those of the layers, and those that ONNX 1.12 loses or
// gets wrong in later opsets.
namespace opscope::onnx_import {

/// Of a Conv or of a pooling, with `auto_pad` and the ceil mode turned into pads. One dimension
/// becomes the width. Throws an InputError that says what is impossible, or a Doubt.
ConvShape read_windows(const Call& call);

/// Of a MatMul or a Gemm, after any transposition.
std::pair<Dims, Dims> product_operands(const Call& call);

/// For each output that it covers. Empty if the op is not one of these.
std::vector<Dims> output_dims_by_our_rules(const Call& call);

}  // namespace opscope::onnx_import
