#include "engine/import/onnx/types.h"

#include <array>
#include <map>

#include "engine/base/names.h"
#include "engine/import/onnx/plain_ops.h"

namespace opscope::onnx_import {
namespace {

using onnx::TensorProto;

bool is_byte(int type) {
  return type == TensorProto::INT8 || type == TensorProto::UINT8;
}

}  // namespace

int output_type(const Call& call, std::size_t output) {
  const std::string& op = call.node.op_type();
  const auto type_of = [&](std::size_t input, int fallback) {
    return call.has(input) ? call.inputs[input]->type : fallback;
  };
  const auto named = [&](const char* attribute, int fallback) {
    const auto type = static_cast<int>(integer_attribute(call.node, attribute, 0));
    return type != 0 ? type : fallback;
  };
  if (op == "QuantizeLinear") {
    return named("output_dtype", type_of(2, TensorProto::UINT8));
  }
  if (op == "DequantizeLinear") {
    return named("output_dtype", type_of(1, TensorProto::FLOAT));
  }
  if (op == "DynamicQuantizeLinear") {
    return output == 1 ? TensorProto::FLOAT : TensorProto::UINT8;
  }
  if (op.ends_with("EmbedLayerNormalization")) {
    const int embedded = op[0] == 'Q' ? TensorProto::FLOAT : type_of(2, TensorProto::FLOAT);
    return output == 1 ? TensorProto::INT32 : embedded;
  }
  return op == "MaxPool" && output == 1 ? TensorProto::INT64
                                        : named(in_integers, type_of(0, TensorProto::FLOAT));
}

int stored_type(const Call& call) {
  constexpr std::array<std::string_view, 6> views{"Transpose", "Reshape",   "Flatten",
                                                  "Squeeze",   "Unsqueeze", "Identity"};
  if (!call.has(0)) {
    return 0;
  }
  if (call.node.op_type() == "DequantizeLinear") {
    return call.inputs[0]->type;
  }
  return contains(views, call.node.op_type()) ? call.inputs[0]->stored_type : 0;
}

bool is_float(int type) {
  return type == TensorProto::FLOAT || type == TensorProto::FLOAT16 ||
         type == TensorProto::BFLOAT16;
}

bool multiplies_bytes(const Call& call) {
  if (find_attribute(call.node, in_integers) != nullptr) {
    return true;
  }
  if (!call.has(0) || !call.has(1) || call.inputs[0]->stored_type == 0 ||
      call.inputs[1]->stored_type == 0) {
    return false;
  }
  if (!is_byte(call.inputs[0]->stored_type) || !is_byte(call.inputs[1]->stored_type)) {
    throw Unsupported("quantized to another type than 8-bit integers");
  }
  return true;
}

std::string dtype_for(const std::string& op, const Facts& data) {
  static const std::map<int, std::string> names{
      {TensorProto::FLOAT, "f32"}, {TensorProto::FLOAT16, "f16"}, {TensorProto::BFLOAT16, "bf16"},
      {TensorProto::UINT8, "u8"},  {TensorProto::INT8, "s8"},     {TensorProto::INT32, "s32"}};
  const bool pools = op.ends_with("_pool");
  const int type = pools && is_byte(data.stored_type) ? data.stored_type : data.type;
  if (!is_float(type) && !(pools && names.contains(type))) {
    throw Unsupported(TensorProto::DataType_IsValid(type)
                          ? "in " + to_lower(TensorProto::DataType_Name(type))
                          : "in a type that is not known here");
  }
  return names.at(type);
}

}  // namespace opscope::onnx_import
