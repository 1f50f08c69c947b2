#include "engine/import/onnx/layers.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/layer_list.h"
#include "engine/import/onnx/graph_facts.h"
#include "engine/import/onnx/rules.h"
#include "engine/model/operator.h"
#include "engine/ops/convolution/conv_fields.h"

namespace opscope::onnx_import {
namespace {

bool is_layer(const onnx::NodeProto& node) {
  constexpr std::array<std::string_view, 7> ops{
      "Conv", "Gemm", "MatMul", "MaxPool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"};
  return is_standard(node) && contains(ops, node.op_type());
}

Fields product_fields(const Call& call) {
  Dims a = call.dims(0);
  Dims b = call.dims(1);
  for (const auto& [dims, attribute] : {std::pair{&a, "transA"}, {&b, "transB"}}) {
    if (integer_attribute(call.node, attribute, 0) != 0) {
      std::ranges::reverse(*dims);
    }
  }
  Fields fields = matmul_fields(a, b);
  fields.try_emplace("batch", "1");
  fields["op"] = "matmul";
  return fields;
}

/// Throws a Doubt, Unsupported, or an InputError.
Fields layer_fields(const Call& call) {
  const std::string& op = call.node.op_type();
  // A bias has no part in the shape.
  const Call operands{call.node,
                      {call.inputs.begin(),
                       call.inputs.begin() + std::min<std::ptrdiff_t>(std::ssize(call.inputs), 2)}};
  if (const std::string doubt = first_doubt(operands); !doubt.empty()) {
    throw Doubt(doubt);
  }
  if (contains(call.dims(0), 0)) {
    throw Unsupported(op + " of an empty tensor");
  }
  Fields fields;
  if (op == "Gemm" || op == "MatMul") {
    fields = product_fields(call);
  } else if (op == "Conv") {
    fields = parse_key_fields("conv_fwd:" + to_shape(read_windows(call), Dtype::f32).key());
  } else {
    fields = pooling_fields(read_windows(call), op.ends_with("MaxPool"),
                            integer_attribute(call.node, "count_include_pad", 0) != 0);
  }
  const int type = call.inputs[0]->type;
  const bool is_half = type == onnx::TensorProto::FLOAT16;
  fields["dtype"] = is_half ? "f16" : "f32";
  if (type == onnx::TensorProto::BFLOAT16) {
    fields["dtype"] = "bf16";
  }
  return fields;
}

/// From the layer at batch 1, and as it is at batch 2.
BatchRule observed_rule(const Fields& one, const std::optional<GraphFacts>& doubled,
                        const onnx::NodeProto& node) {
  BatchRule unknown{std::string(BatchRule::unknown)};
  Fields two;
  try {
    two = doubled ? layer_fields(doubled->call(node)) : Fields();
  } catch (const std::runtime_error&) {
    return unknown;
  }
  for (const char* field : {"n", "m", "batch"}) {
    Fields scaled = one;
    if (one.contains(field)) {
      scaled[field] = std::to_string(2 * std::stoll(one.at(field)));
      if (scaled == two) {
        return {field};
      }
    }
  }
  return one == two ? BatchRule{std::string(BatchRule::none)} : unknown;
}

/// In a model of a fixed batch, a layer follows it if its first operand's first axis is a multiple.
BatchRule assumed_rule(const Call& call, const Fields& fields, std::int64_t batch) {
  const bool is_product = fields.at("op") == "matmul";
  if (call.dims(0).front() % batch != 0 || integer_attribute(call.node, "transA", 0) != 0 ||
      (is_product && call.dims(0).size() < call.dims(1).size())) {
    return {std::string(BatchRule::unknown), batch};
  }
  const char* const of_product =
      call.inputs.size() > 1 && is_product && call.dims(1).size() > 2 ? "batch" : "m";
  return {is_product ? of_product : "n", batch};
}

/// "layer1.0/conv1" for "/layer1/layer1.0/conv1/Conv". Empty if the exporter only numbered it.
std::string readable_name(const onnx::NodeProto& node) {
  constexpr std::size_t longest = 200;
  std::vector<std::string> parts;
  for (const std::string& part : split(node.name().substr(0, longest), '/')) {
    if (!parts.empty() && part.starts_with(parts.back() + '.')) {
      parts.pop_back();
    }
    parts.push_back(part);
  }
  if (parts.size() > 1 && parts.back() == node.op_type()) {
    parts.pop_back();
  }
  const bool is_numbered = parts.size() == 1 && (parts[0].starts_with(node.op_type() + '_') ||
                                                 parts[0].starts_with("node_"));
  return is_numbered ? "" : join(parts, "/");
}

/// Gives every batch dimension one size.
DimensionSizes with_batch(DimensionSizes sizes, const DynamicDimensions& dynamic,
                          std::int64_t batch) {
  for (const std::string& name : dynamic.batch) {
    sizes.try_emplace(name, batch);
  }
  return sizes;
}

std::optional<GraphFacts> try_batch_two(const onnx::ModelProto& model, const DimensionSizes& sizes,
                                        const DynamicDimensions& dynamic) {
  try {
    return dynamic.batch.empty() ? std::nullopt
                                 : std::optional(GraphFacts(model, with_batch(sizes, dynamic, 2)));
  } catch (const InputError&) {
    return std::nullopt;  // Then it can be run at batch 1 only.
  }
}

}  // namespace

Preset read_layers(const std::filesystem::path& path, const DimensionSizes& given) {
  const onnx::ModelProto model = load_model(path);
  const DynamicDimensions dynamic(model.graph());
  DimensionSizes sizes = given;
  std::erase_if(sizes, [&](const auto& size) {
    return !contains(dynamic.others, size.first) && !contains(dynamic.batch, size.first);
  });
  const GraphFacts facts(model, with_batch(sizes, dynamic, 1));
  const std::optional<GraphFacts> doubled = try_batch_two(model, sizes, dynamic);

  LayerList layers;
  std::map<std::string, std::vector<std::string>> doubted;
  for (const onnx::NodeProto& node : model.graph().node()) {
    if (!is_layer(node)) {
      layers.leave_out(
          ((is_standard(node) ? "" : node.domain() + '.') + node.op_type()).substr(0, 80));
      continue;
    }
    try {
      in_context([&] { return describe(node); },
                 [&] {
                   const Call call = facts.call(node);
                   Layer layer{.name = readable_name(node), .fields = layer_fields(call)};
                   layer.origin.batch = dynamic.batch.empty()
                                            ? assumed_rule(call, layer.fields, dynamic.fixed_batch)
                                            : observed_rule(layer.fields, doubled, node);
                   layers.add(std::move(layer), false);
                 });
    } catch (const Doubt& reason) {
      doubted[reason.what()].push_back(describe(node));
    } catch (const Unsupported& reason) {
      layers.leave_out(fmt::format("{} ({})", describe(node), reason.what()));
    }
  }
  for (const auto& [reason, nodes] : doubted) {
    layers.leave_out(fmt::format("{} in doubt, since {}: {}", counted(nodes.size(), "layer"),
                                 reason, join(nodes)));
  }

  std::vector<std::string> unset = dynamic.others;
  std::erase_if(unset, [&](const std::string& name) { return sizes.contains(name); });
  const std::string hint = unset.empty() ? "expected Conv, Gemm, MatMul or a pooling"
                                         : "give a size, with --dim NAME=SIZE, to " + join(unset);
  return std::move(layers).finish(path.stem().string(), true, hint);
}

std::vector<std::string> read_dimension_names(const std::filesystem::path& path) {
  return DynamicDimensions(load_model(path).graph()).others;
}

}  // namespace opscope::onnx_import
