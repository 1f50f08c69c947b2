#include "engine/import/onnx/inference.h"

#include <onnx/defs/schema.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>
#include <set>

#include "engine/base/text.h"
#include "engine/import/onnx/rules.h"
#include "engine/import/onnx/types.h"

namespace opscope::onnx_import {
namespace {

using onnx::TensorProto;

Facts constant_facts(const onnx::NodeProto& node) {
  if (const onnx::AttributeProto* const value = find_attribute(node, "value")) {
    return facts_of(value->t());
  }
  if (node.attribute_size() != 1) {
    throw Doubt("it has no value");
  }
  const onnx::AttributeProto& value = node.attribute(0);
  TensorProto tensor;
  tensor.set_data_type(value.name().starts_with("value_int") ? TensorProto::INT64
                                                             : TensorProto::FLOAT);
  *tensor.mutable_int64_data() = value.ints();
  *tensor.mutable_float_data() = value.floats();
  if (value.name() == "value_ints" || value.name() == "value_floats") {
    tensor.add_dims(value.ints_size() + value.floats_size());
  } else if (value.name() == "value_int" || value.name() == "value_float") {
    tensor.add_int64_data(value.i());
    tensor.add_float_data(value.f());
  } else {
    throw Doubt("its value is of another kind");
  }
  return facts_of(tensor);
}

/// An attribute that the library has not heard of may change the shape, unless it is one of these.
void drop_harmless_attributes(const onnx::OpSchema& schema, onnx::NodeProto& node) {
  static const std::set<std::string> harmless{"saturate", "round_mode", "stash_type"};
  auto& attributes = *node.mutable_attribute();
  for (int i = attributes.size(); i-- > 0;) {
    if (attributes[i].has_g()) {
      throw Doubt("the graphs inside it are not followed");
    }
    if (harmless.contains(attributes[i].name()) &&
        !schema.attributes().contains(attributes[i].name())) {
      attributes.DeleteSubrange(i, 1);
    }
  }
}

void add_input(const Call& call, std::size_t input, const std::string& name,
               onnx::GraphProto& graph) {
  const Facts& facts = *call.inputs[input];
  onnx::ValueInfoProto& info = *graph.add_input();
  info.set_name(name);
  auto& type = *info.mutable_type()->mutable_tensor_type();
  type.set_elem_type(facts.type);
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  for (const std::int64_t size : call.dims(input)) {
    shape.add_dim()->set_dim_value(size);
  }
  if (!facts.values) {
    return;
  }
  TensorProto& tensor = *graph.add_initializer();
  tensor.set_name(name);
  tensor.set_data_type(facts.type);
  tensor.mutable_dims()->Add(facts.dims->begin(), facts.dims->end());
  const Dims whole = call.integers(input);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if (facts.type == TensorProto::FLOAT) {
      tensor.add_float_data(static_cast<float>((*facts.values)[i]));
    } else if (facts.type == TensorProto::INT64) {
      tensor.add_int64_data(whole[i]);
    } else {
      tensor.add_int32_data(static_cast<std::int32_t>(whole[i]));
    }
  }
}

onnx::ModelProto model_of(const Call& call, const onnx::OpSchema& schema) {
  onnx::ModelProto model;
  model.set_ir_version(onnx::IR_VERSION);
  model.add_opset_import()->set_version(schema.SinceVersion());
  onnx::GraphProto& graph = *model.mutable_graph();
  onnx::NodeProto& node = *graph.add_node() = call.node;
  node.clear_domain();
  drop_harmless_attributes(schema, node);
  for (int i = 0; i < node.input_size(); ++i) {
    if (call.has(i)) {
      node.set_input(i, "in" + std::to_string(i));
      add_input(call, i, node.input(i), graph);
    }
  }
  for (int i = 0; i < node.output_size(); ++i) {
    node.set_output(i, std::to_string(i));
  }
  return model;
}

std::vector<Facts> ask_library(const Call& call, int opset) {
  const onnx::OpSchema* const schema =
      is_standard(call.node) ? onnx::OpSchemaRegistry::Schema(call.node.op_type(), opset) : nullptr;
  if (!schema) {
    throw Doubt("the op is not known here");
  }
  onnx::ModelProto model = model_of(call, *schema);
  try {
    schema->Verify(model.graph().node(0));
    constexpr int throw_on_errors = 1;
    onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(),
                                       {false, throw_on_errors});
  } catch (const std::exception& error) {
    throw Doubt("ONNX says " + in_quotes(trim(error.what())));
  }
  std::vector<Facts> outputs(call.node.output_size());
  for (const onnx::ValueInfoProto& info : model.graph().value_info()) {
    const onnx::TypeProto::Tensor& type = info.type().tensor_type();
    const auto& dims = type.shape().dim();
    if (info.name().find_first_not_of("0123456789") == std::string::npos && type.has_shape() &&
        std::ranges::all_of(dims, [](const auto& dim) { return dim.has_dim_value(); })) {
      Facts& facts = outputs.at(std::stoul(info.name())) = {type.elem_type(), Dims(dims.size())};
      std::ranges::transform(dims, facts.dims->begin(),
                             [](const auto& dim) { return dim.dim_value(); });
    }
  }
  return outputs;
}

}  // namespace

std::vector<Facts> infer_outputs(const Call& call, int opset) {
  if (is_standard(call.node) && call.node.op_type() == "Constant") {
    return {constant_facts(call.node)};
  }
  std::vector<Facts> outputs;
  for (Dims& dims : output_dims_by_our_rules(call)) {
    outputs.push_back({output_type(call, outputs.size()), std::move(dims)});
  }
  return outputs.empty() ? ask_library(call, opset) : outputs;
}

}  // namespace opscope::onnx_import
