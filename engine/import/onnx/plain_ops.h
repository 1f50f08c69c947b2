#pragma once

#include "engine/import/onnx/model.h"

namespace opscope::onnx_import {

// Attributes that `make_ops_plain` gives to the nodes that it writes.
/// It multiplies 8-bit integers. The value is its output's type, or 0 for that of its first input.
inline constexpr const char* in_integers = "opscope.in_integers";
/// Some work inside the original op that no node stands for.
inline constexpr const char* untimed_part = "opscope.untimed_part";
/// Such a node only passes data between the parts of one op. This one is its `doc_string`.
inline constexpr const char* does_no_work = "opscope.does_no_work";

/// Writes the quantized ops and onnxruntime's fused ones as the standard's plain ones.
void make_ops_plain(onnx::GraphProto& graph);

}  // namespace opscope::onnx_import
