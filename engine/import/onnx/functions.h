#pragma once

#include "engine/import/onnx/model.h"

namespace opscope::onnx_import {

/// Puts the nodes of the model's own functions in place of their calls. Throws an InputError if
/// they nest too deeply or come to too many nodes.
void inline_functions(onnx::ModelProto& model);

}  // namespace opscope::onnx_import
