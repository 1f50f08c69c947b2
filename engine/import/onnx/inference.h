#pragma once

#include "engine/import/onnx/facts.h"

namespace opscope::onnx_import {

/// What is known of a node's outputs, or of the first few: by our own rules, else by ONNX's
/// inference on that node alone. Throws a Doubt, or an InputError for an impossible layer.
std::vector<Facts> infer_outputs(const Call& call, int opset);

}  // namespace opscope::onnx_import
