#pragma once

#include "engine/import/onnx/graph_facts.h"

namespace opscope::onnx_import {

/// Several nodes that together are one of our ops.
struct Pattern {
  std::string op;  ///< With any field that is no size: "gelu:tanh=1".
  /// The tensors that give its sizes: x, or for attention q, k's transpose and v.
  std::vector<std::string> operands;
  std::vector<const onnx::NodeProto*> nodes;
};

/// The attentions, norms and activations that an exporter has spelt out. No node is in two.
std::vector<Pattern> find_patterns(const onnx::GraphProto& graph, const GraphFacts& facts);

}  // namespace opscope::onnx_import
