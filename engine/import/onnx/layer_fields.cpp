#include "engine/import/onnx/layer_fields.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/foreign_text.h"
#include "engine/import/onnx/plain_ops.h"
#include "engine/import/onnx/rules.h"
#include "engine/import/onnx/types.h"
#include "engine/ops/convolution/conv_fields.h"

namespace opscope::onnx_import {
namespace {

Fields product_fields(const Call& call) {
  const auto [a, b] = product_operands(call);
  Fields fields = matmul_fields(a, b);
  fields.try_emplace("batch", "1");
  fields["op"] = "matmul";
  return fields;
}

/// A tensor of three axes has its heads side by side in the last, and an attribute counts them.
Dims by_head(const Call& call, std::size_t input, const char* attribute) {
  const Dims& dims = call.dims(input);
  const std::int64_t heads = integer_attribute(call.node, attribute, 0);
  if (dims.size() == 3 && heads > 0 && dims[2] % heads == 0) {
    return {dims[0], heads, dims[1], dims[2] / heads};
  }
  if (dims.size() != 4) {
    throw Unsupported("its heads are not known");
  }
  return dims;
}

Fields attention_node_fields(const Call& call) {
  constexpr std::size_t past_keys = 4;
  const onnx::AttributeProto* const cap = find_attribute(call.node, "softcap");
  if (cap != nullptr && cap->f() != 0) {
    throw Unsupported("capped logits");
  }
  Dims k = by_head(call, 1, "kv_num_heads");
  Dims v = by_head(call, 2, "kv_num_heads");
  if (call.has(past_keys)) {
    const std::int64_t past = by_head(call, past_keys, "kv_num_heads")[2];
    k[2] += past;
    v[2] += past;
  }
  const Mask causal = call.has(past_keys) ? Mask::to_the_end : Mask::from_the_start;
  return attention_fields(by_head(call, 0, "q_num_heads"), k, v,
                          integer_attribute(call.node, "is_causal", 0) != 0 ? causal : Mask::none);
}

Fields rope_fields(const Call& call) {
  const Dims x = by_head(call, 0, "num_heads");
  const std::int64_t rotated = integer_attribute(call.node, "rotary_embedding_dim", 0);
  if (integer_attribute(call.node, "interleaved", 0) != 0 || (rotated != 0 && rotated != x[3])) {
    throw Unsupported("interleaved, or of part of a head");
  }
  return parse_key_fields(
      fmt::format("rope:batch={},heads={},len={},head_dim={}", x[0], x[1], x[2], x[3]));
}

Fields main_fields(const Call& call) {
  const std::string& op = call.node.op_type();
  // A bias has no part in the shape.
  Call operands = call;
  operands.inputs.resize(2);
  if (const std::string doubt = first_doubt(operands); !doubt.empty()) {
    throw Doubt(doubt);
  }
  if (contains(call.dims(0), 0)) {
    throw Unsupported(op + " of an empty tensor");
  }
  if (op == "Gemm" || op == "MatMul") {
    return product_fields(call);
  }
  if (op == "Conv") {
    return parse_key_fields("conv_fwd:" + to_shape(read_windows(call), Dtype::f32).key());
  }
  return op == "Attention"
             ? attention_node_fields(call)
             : pooling_fields(read_windows(call), op.ends_with("MaxPool"),
                              integer_attribute(call.node, "count_include_pad", 0) != 0);
}

/// How many axes there are from the node's `axis` on.
std::size_t axes_from(const Call& call, std::int64_t usual_axis) {
  const std::size_t rank = call.dims(0).size();
  return rank - checked_axis(integer_attribute(call.node, "axis", usual_axis), rank);
}

Fields softmax_fields(const Call& call, int opset) {
  const bool flattens = opset < 13;
  const std::size_t axes = axes_from(call, flattens ? 1 : -1);
  const std::span later = std::span(call.dims(0)).last(axes - 1);
  if (!flattens && std::ranges::any_of(later, [](std::int64_t size) { return size != 1; })) {
    throw Unsupported("not along the last axis");
  }
  return row_fields("softmax", call.dims(0), axes);
}

/// From the input in newer opsets, and from the attribute in older ones.
double bound_of(const Call& call, std::size_t input, const char* name, double none) {
  if (call.has(input)) {
    return call.values(input).size() == 1 ? static_cast<double>(call.values(input)[0]) : NAN;
  }
  const onnx::AttributeProto* const attribute = find_attribute(call.node, name);
  return attribute != nullptr ? attribute->f() : none;
}

Fields minor_fields(const Call& call, const GraphFacts& facts) {
  const std::string& op = call.node.op_type();
  if (op == "Relu" || op == "Swish") {
    return element_fields(op == "Relu" ? "relu" : "silu", call.dims(0));
  }
  if (op == "Gelu") {
    const bool approximates = text_attribute(call.node, "approximate", "none") == "tanh";
    return element_fields(approximates ? "gelu:tanh=1" : "gelu", call.dims(0));
  }
  if (op == "Sigmoid") {
    return element_fields("sigmoid", call.dims(0));
  }
  if (op == "Clip") {
    return clip_fields(call.dims(0), bound_of(call, 1, "min", -INFINITY),
                       bound_of(call, 2, "max", INFINITY));
  }
  if (op == "Add" || op == "Mul") {
    return binary_fields(to_lower(op), call.dims(0), call.dims(1));
  }
  if (op == "BatchNormalization") {
    return call.dims(0).size() > 1 && integer_attribute(call.node, "training_mode", 0) == 0
               ? channel_fields("batch_norm", call.dims(0), 1, 2)
               : throw Unsupported("in training, or without channels");
  }
  if (op == "Softmax") {
    return softmax_fields(call, facts.opset());
  }
  if (op == "LayerNormalization" || op == "RMSNormalization" ||
      op == "SimplifiedLayerNormalization") {
    return row_fields(op == "LayerNormalization" ? "layer_norm" : "rms_norm", call.dims(0),
                      axes_from(call, -1));
  }
  return op == "RotaryEmbedding" ? rope_fields(call) : Fields();
}

Fields with_dtype(Fields fields, const Facts& data) {
  if (!fields.empty()) {
    fields["dtype"] = dtype_for(fields.at("op"), data);
  }
  return fields;
}

bool makes_constants(const onnx::NodeProto& node, const GraphFacts& facts) {
  return std::ranges::all_of(node.output(),
                             [&](const auto& name) { return facts.is_constant(name); });
}

}  // namespace

bool is_main_layer(const onnx::NodeProto& node) {
  constexpr std::array<std::string_view, 8> ops{
      "Conv",     "Gemm", "MatMul", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool",
      "Attention"};
  return is_standard(node) && contains(ops, node.op_type());
}

std::optional<Cost> cost_of(const onnx::NodeProto& node, const GraphFacts& facts) {
  static const std::set<std::string> views{"Reshape",   "Flatten",  "Squeeze",
                                           "Unsqueeze", "Identity", "Dropout"};
  static const std::set<std::string> heavy{"Einsum", "LSTM", "GRU",  "RNN", "DFT",
                                           "STFT",   "If",   "Loop", "Scan"};
  const std::string& op = node.op_type();
  if (makes_constants(node, facts) || node.doc_string() == does_no_work ||
      (is_standard(node) && views.contains(op))) {
    return std::nullopt;
  }
  // A vendor's op may be anything.
  const bool is_costly =
      heavy.contains(op) || has_any_part(op, {"Conv", "MatMul", "Gemm", "Attention"}) ||
      (!is_standard(node) &&
       !has_any_part(op, {"Gelu", "Norm", "uantize", "Rotary", "QLinear", "Bias"}));
  return is_costly ? Cost::high : Cost::slight;
}

double known_flops(const onnx::NodeProto& node, const GraphFacts& facts) {
  const auto elements = [&](int input) {
    return element_count(facts.of(node.input(input)).dims.value_or(Dims{0}));
  };
  if (node.op_type().starts_with("MatMul") && node.input_size() > 0) {
    return 2 * elements(0) * std::max(static_cast<double>(integer_attribute(node, "N", 0)), 0.0);
  }
  if (node.op_type() != "ConvTranspose" || node.input_size() < 2 || elements(1) == 0 ||
      facts.dims(node.input(1)).empty()) {
    return 0;
  }
  return 2 * elements(0) * elements(1) / static_cast<double>(facts.dims(node.input(1))[0]);
}

Fields layer_fields(const onnx::NodeProto& node, const GraphFacts& facts) {
  const Call call = facts.call(node);
  if (is_main_layer(node)) {
    Fields fields = main_fields(call);
    if ((fields.at("op") == "matmul" || fields.at("op") == "conv_fwd") && multiplies_bytes(call)) {
      fields["dtype"] = "s8";
      return fields;
    }
    return with_dtype(std::move(fields), *call.inputs[0]);
  }
  if (!is_standard(node) || !call.has(0) || !is_float(call.inputs[0]->type) ||
      makes_constants(node, facts)) {
    return {};
  }
  return with_dtype(minor_fields(call, facts), *call.inputs[0]);
}

Fields layer_fields(const Pattern& pattern, const GraphFacts& facts) {
  const Dims& x = facts.dims(pattern.operands[0]);
  const Facts& data = facts.of(pattern.operands[0]);
  if (pattern.op == "attention") {
    const Dims& v = facts.dims(pattern.operands[2]);
    Fields fields = attention_fields(x, v, v, Mask::none);
    fields["spelt_out"] = "1";
    return with_dtype(fields, data);
  }
  return with_dtype(
      pattern.op.ends_with("norm") ? row_fields(pattern.op, x, 1) : element_fields(pattern.op, x),
      data);
}

}  // namespace opscope::onnx_import
