#pragma once

#include "engine/import/layer_list.h"
#include "engine/import/onnx/patterns.h"

namespace opscope::onnx_import {

/// Whether it is a convolution, a product, a pooling or an attention. One of these that cannot be
/// timed is listed by its own name.
bool is_main_layer(const onnx::NodeProto& node);

/// What leaving the node out costs. Empty if it does no work in a run.
std::optional<Cost> cost_of(const onnx::NodeProto& node, const GraphFacts& facts);

/// Of a costly node that is left out. 0 if they are not known.
double known_flops(const onnx::NodeProto& node, const GraphFacts& facts);

// These throw a Doubt, Unsupported, or an InputError.

/// Empty if it is none of our ops.
Fields layer_fields(const onnx::NodeProto& node, const GraphFacts& facts);
Fields layer_fields(const Pattern& pattern, const GraphFacts& facts);

}  // namespace opscope::onnx_import
