#pragma once

#include "engine/import/onnx/facts.h"

// The element types of tensors, and the dtypes of layers.
namespace opscope::onnx_import {

/// Of an output whose shape our own rules give.
int output_type(const Call& call, std::size_t output);
/// For the first output: the type that its values were stored in, if it is dequantized. Else 0.
int stored_type(const Call& call);

bool is_float(int type);
/// Whether a runtime multiplies its first two inputs as 8-bit integers.
bool multiplies_bytes(const Call& call);

/// For a layer of the op, whose first operand is `data`. Throws Unsupported if the op has none.
std::string dtype_for(const std::string& op, const Facts& data);

}  // namespace opscope::onnx_import
