#pragma once

#include "engine/import/onnx/facts.h"

namespace opscope::onnx_import {

/// The values of a node's first output, whose shape and type are in `output`, if the node is one of
/// those that exporters compute shapes with. ONNX's inference follows few of them.
std::optional<Numbers> fold_values(const Call& call, const Facts& output);

}  // namespace opscope::onnx_import
