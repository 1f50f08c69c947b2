#include "engine/import/onnx/plain_ops.h"

#include <fmt/format.h>
#include <onnx/defs/attr_proto_util.h>

#include <algorithm>
#include <map>
#include <optional>

#include "engine/base/names.h"

namespace opscope::onnx_import {
namespace {

using onnx::NodeProto;
using onnx::TensorProto;
using Names = std::vector<std::string>;

/// An op that is a plain one of some of its inputs.
struct Alias {
  const char* op;
  std::vector<int> inputs;
  std::optional<int> integer_output;  ///< The value for `in_integers`, if it is to have that.
};

/// The standard's names and onnxruntime's do not clash.
const std::map<std::string, Alias>& aliases() {
  static const std::map<std::string, Alias> all{
      {"ConvInteger", {"Conv", {0, 1}, TensorProto::INT32}},
      {"QLinearConv", {"Conv", {0, 3}, 0}},
      {"MatMulInteger", {"MatMul", {0, 1}, TensorProto::INT32}},
      {"QLinearMatMul", {"MatMul", {0, 3}, 0}},
      {"MatMulIntegerToFloat", {"MatMul", {0, 1}, TensorProto::FLOAT}},
      {"DynamicQuantizeMatMul", {"MatMul", {0, 1}, 0}},
      {"QGemm", {"Gemm", {0, 3}, 0}},
      {"QLinearAdd", {"Add", {0, 3}}},
      {"QLinearMul", {"Mul", {0, 3}}},
      {"QLinearAveragePool", {"AveragePool", {0}}},
      {"QLinearGlobalAveragePool", {"GlobalAveragePool", {0}}},
      {"FusedConv", {"Conv", {0, 1}}},
      {"FusedGemm", {"Gemm", {0, 1}}},
      {"FusedMatMul", {"MatMul", {0, 1}}},
      {"TransposeMatMul", {"MatMul", {0, 1}}},
      {"BiasGelu", {"Gelu", {0}}},
      {"FastGelu", {"Gelu", {0}}},
      {"QuickGelu", {"Swish", {0}}},
  };
  return all;
}

std::string input_of(const NodeProto& node, int number) {
  return number < node.input_size() ? node.input(number) : "";
}

void set_attribute(NodeProto& node, const char* name, std::int64_t value) {
  *node.add_attribute() = onnx::MakeAttribute(name, value);
}

void set_attribute(NodeProto& node, const char* name, const std::string& value) {
  *node.add_attribute() = onnx::MakeAttribute(name, value);
}

class Rewriter {
 public:
  void add(NodeProto node) {
    const bool is_microsofts = node.domain() == "com.microsoft";
    const bool may_be_known = node.output_size() > 0 && (is_microsofts || is_standard(node));
    if (!may_be_known || !(add_alias(node) || (is_microsofts && add_microsofts(node)))) {
      nodes.Add(std::move(node));
    }
  }

  google::protobuf::RepeatedPtrField<NodeProto> nodes;

 private:
  NodeProto& add_node(const NodeProto& whole, const std::string& op, const Names& inputs,
                      const Names& outputs) {
    NodeProto& node = *nodes.Add();
    node.set_op_type(op);
    // An exporter's name ends in the op, which says nothing.
    const std::string& name = whole.name();
    const bool ends_in_op =
        name.ends_with(whole.op_type()) || name.starts_with(whole.op_type() + '_');
    node.set_name(ends_in_op ? std::string(name).replace(name.rfind(whole.op_type()),
                                                         whole.op_type().size(), op)
                             : name);
    node.mutable_input()->Add(inputs.begin(), inputs.end());
    node.mutable_output()->Add(outputs.begin(), outputs.end());
    return node;
  }

  std::string new_tensor() { return fmt::format("opscope.tensor{}", ++tensors_); }

  bool add_alias(const NodeProto& whole) {
    const auto found = aliases().find(whole.op_type());
    const auto is_set = [&](const char* name) { return integer_attribute(whole, name, 0) != 0; };
    if (found == aliases().end() || is_set("channels_last") || is_set("transBatchA") ||
        is_set("transBatchB")) {
      return false;
    }
    const auto& [op, inputs, integer_output] = found->second;
    const std::string activation = text_attribute(whole, "activation", "");
    const std::string output = activation.empty() ? whole.output(0) : new_tensor();
    NodeProto& node = add_node(
        whole, op, names_of(inputs, [&](int number) { return input_of(whole, number); }), {output});
    for (const onnx::AttributeProto& attribute : whole.attribute()) {
      if (attribute.name() != "channels_last") {
        *node.add_attribute() = attribute;
      }
    }
    if (integer_output) {
      // QGemm writes floats unless it is given a scale for its output.
      const bool writes_floats = whole.op_type() == "QGemm" && input_of(whole, 7).empty();
      set_attribute(node, in_integers, writes_floats ? TensorProto::FLOAT : *integer_output);
    }
    if (whole.op_type() == "FastGelu") {
      set_attribute(node, "approximate", "tanh");
    }
    if (whole.op_type() == "FusedConv" && !input_of(whole, 3).empty()) {
      set_attribute(node, untimed_part, "the addition inside FusedConv");
    }
    if (!activation.empty()) {
      add_node(whole, activation, {output}, {whole.output(0)}).clear_name();
    }
    return true;
  }

  bool add_microsofts(const NodeProto& whole) {
    const std::string& op = whole.op_type();
    if (op == "Gelu") {
      add_node(whole, op, {input_of(whole, 0)}, {whole.output(0)});
    } else if (op == "SkipLayerNormalization" || op == "SkipSimplifiedLayerNormalization") {
      const bool keeps_sum = whole.output_size() > 3 && !whole.output(3).empty();
      const std::string sum = keeps_sum ? whole.output(3) : new_tensor();
      add_node(whole, "Add", {input_of(whole, 0), input_of(whole, 1)}, {sum}).clear_name();
      add_node(whole, op.substr(std::string_view("Skip").size()), {sum}, {whole.output(0)});
    } else if (op == "QLinearConcat") {
      Names parts;
      for (int i = 2; i < whole.input_size(); i += 3) {
        parts.push_back(whole.input(i));
      }
      set_attribute(add_node(whole, "Concat", parts, {whole.output(0)}), "axis",
                    integer_attribute(whole, "axis", 0));
    } else if (op == "Attention" || op == "QAttention") {
      return add_projecting_attention(whole);
    } else {
      return (op == "MultiHeadAttention" || op == "GroupQueryAttention") && add_attention(whole);
    }
    return true;
  }

  /// One product makes q, k and v.
  bool add_projecting_attention(const NodeProto& whole) {
    const bool is_quantized = whole.op_type() == "QAttention";
    const Dims sizes = list_attribute(whole, "qkv_hidden_sizes", {0});
    if (!input_of(whole, is_quantized ? 8 : 4).empty() || sizes.empty() ||
        std::ranges::count(sizes, sizes[0]) != std::ssize(sizes)) {
      return false;
    }
    const Names packed{new_tensor()};
    const Names parts{new_tensor(), new_tensor(), new_tensor()};
    NodeProto& product =
        add_node(whole, "MatMul", {input_of(whole, 0), input_of(whole, 1)}, packed);
    if (is_quantized) {
      set_attribute(product, in_integers, TensorProto::FLOAT);
    }
    NodeProto& split = add_node(whole, "Split", packed, parts);
    set_attribute(split, "axis", -1);
    split.set_doc_string(does_no_work);
    add_plain_attention(whole, parts);
    return true;
  }

  bool add_attention(const NodeProto& whole) {
    const bool is_grouped = whole.op_type() == "GroupQueryAttention";
    if (input_of(whole, 2).empty() || integer_attribute(whole, "local_window_size", -1) != -1) {
      return false;
    }
    const int past = is_grouped ? 3 : 6;
    add_plain_attention(whole, {input_of(whole, 0), input_of(whole, 1), input_of(whole, 2), "",
                                input_of(whole, past), input_of(whole, past + 1)});
    return true;
  }

  void add_plain_attention(const NodeProto& whole, const Names& inputs) {
    NodeProto& node = add_node(whole, "Attention", inputs, {whole.output(0)});
    const std::int64_t heads = integer_attribute(whole, "num_heads", 0);
    set_attribute(node, "q_num_heads", heads);
    set_attribute(node, "kv_num_heads", integer_attribute(whole, "kv_num_heads", heads));
    const std::int64_t is_grouped = whole.op_type() == "GroupQueryAttention" ? 1 : 0;
    set_attribute(node, "is_causal", integer_attribute(whole, "unidirectional", is_grouped));
    if (const onnx::AttributeProto* const cap = find_attribute(whole, "softcap")) {
      *node.add_attribute() = *cap;
    }
    if (integer_attribute(whole, "do_rotary", 0) != 0) {
      set_attribute(node, untimed_part, "the rotation inside " + whole.op_type());
    }
  }

  std::int64_t tensors_ = 0;
};

}  // namespace

void make_ops_plain(onnx::GraphProto& graph) {
  Rewriter rewriter;
  for (NodeProto& node : *graph.mutable_node()) {
    rewriter.add(std::move(node));
  }
  graph.mutable_node()->Swap(&rewriter.nodes);
}

}  // namespace opscope::onnx_import
